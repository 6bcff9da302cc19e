# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Finds the counts that have changed by looking at them in place. It has the interface of PeekReader. New files
      # are *loose*, and compared one by one, until there are enough to fill a Page.
      class PageReader
        FILES_IN_PAGE = 32

        # `last` is what a PeekReader has read so far.
        def initialize(files, table, last)
          @files = files
          @table = table
          @pages = []
          @loose = {}
          @paged = {}
          @listed = {}
          @compiled = []
          @has_new_files = false
          list_all
          @loose.each_value { |file| file.last = last[file.path] }
        end

        def each_change(&block)
          add(@compiled.shift) until @compiled.empty?
          list_all unless @table.size == @listed.size
          @pages.each { |page| page.each_change(&block) if page.changed? }
          @loose.each_value { |file| read(file, &block) }
          fill_pages(&block) if @has_new_files
        end

        def reset
          @pages.each(&:reset)
          @loose.each_value { |file| file.last &&= Page.copy(file.counts) }
        end

        def compiled(path)
          @compiled << path
        end

        private

        # Catches up with files that came or went unannounced, as when Coverage is restarted.
        def list_all
          listed = @listed
          @listed = {}
          Multiplexer.peek.each_key { |path| listed.key?(path) ? @listed[path] = true : add(path) }
        end

        def add(path)
          return unless @table.key?(path)

          @listed[path] = true
          return unless @files.register(path)

          @loose[path] = Page::LooseFile.new(path, @table.counts(path))
          @has_new_files = true
        end

        def read(file)
          last = file.last
          yield file.path, file.last = Page.copy(file.counts), last unless file.counts == last
        end

        # A file that is loaded again stays loose, or a suite that keeps reloading would fill ever more pages.
        def fill_pages(&block)
          @has_new_files = false
          @loose.values.reject { |file| @paged.key?(file.path) }.each_slice(FILES_IN_PAGE) do |files|
            next if files.size < FILES_IN_PAGE

            @pages << Page.new(@table, files)
            files.each do |file|
              @paged[file.path] = true
              # Another thread may have run the file just before its counts moved.
              read(@loose.delete(file.path), &block)
            end
          end
        end
      end
    end
  end
end
