# frozen_string_literal: true

module QATool
  module Reference
    # A reference's file, which a run only reads, and the pending result beside it.
    class Store
      PENDING = ".new"
      # The working folder when the suite was loading, since tests change it.
      WORKING_FOLDER = File.join(Dir.pwd.dup.force_encoding(Encoding::UTF_8), "").freeze
      TEST_FOLDERS = %w[test spec].freeze
      PROJECT_SIGNS = %w[Gemfile .git].freeze
      # No part is empty, hidden or `..`, so a name cannot leave the folder.
      NAME_PART = /\A[^.\\[:cntrl:]][^\\[:cntrl:]]*\z/.freeze
      MAX_BYTES = 64 * 1024 * 1024

      def initialize(name, test_file)
        unless name?(name)
          raise ArgumentError, "#{name.inspect[0, 80]} cannot name a reference. Give the name first, as a path " \
                               "within references/ with no part that begins with a dot, such as \"loans/monthly\"."
        end

        @path = File.join(home_of(test_file), "references", "#{name}.tsv")
      end

      def shown_path
        @path.start_with?(WORKING_FOLDER) ? @path[WORKING_FOLDER.size..-1] : @path
      end

      # The reference's bytes, or nil if there is none.
      def read
        raise ArgumentError, "#{shown_path} is over 64 MiB. Split the result." if File.size(@path) > MAX_BYTES

        File.binread(@path)
      rescue Errno::ENOENT
        nil
      end

      # Saves the pending result by a rename, so that whoever else writes or reads it sees one whole result.
      def save_pending(text)
        make_folder(File.dirname(@path))
        draft = File.join(File.dirname(@path), ".#{Process.pid}-#{Thread.current.object_id}.tmp")
        File.binwrite(draft, text)
        File.rename(draft, @path + PENDING)
      ensure
        delete(draft) if draft
      end

      def discard_pending
        delete(@path + PENDING)
      end

      private

      def name?(name)
        return false unless (name.is_a?(String) || name.is_a?(Symbol)) && name.to_s.valid_encoding?

        !name.empty? && name.to_s.split("/", -1).all? { |part| NAME_PART =~ part }
      end

      # The nearest test/ or spec/ above the file, within its project, or else the file's own folder.
      def home_of(file)
        folders = [File.dirname(File.expand_path(file.dup.force_encoding(Encoding::UTF_8), WORKING_FOLDER))]
        folders << File.dirname(folders.last) until folders.last == File.dirname(folders.last)
        top = folders.index { |folder| PROJECT_SIGNS.any? { |sign| File.exist?(File.join(folder, sign)) } }
        top ||= folders.index(WORKING_FOLDER.chomp("/")) || -1
        folders[0..top].find { |folder| TEST_FOLDERS.include?(File.basename(folder)) } || folders.first
      end

      # Makes a folder and its parents without FileUtils, a gem of which the project may want another version.
      def make_folder(folder)
        return if File.directory?(folder)

        make_folder(File.dirname(folder))
        Dir.mkdir(folder)
      rescue Errno::EEXIST
        nil # Another worker was first.
      end

      def delete(path)
        File.delete(path)
      rescue Errno::ENOENT, Errno::EROFS, Errno::EACCES
        nil
      end
    end
  end
end
