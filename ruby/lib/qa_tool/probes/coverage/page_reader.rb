# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Finds the counts that have changed by looking at them in place. It has the interface of PeekReader. New files
      # are *loose*, and compared one by one, until there are enough to fill a Page.
      class PageReader
        FILES_IN_PAGE = 32
        PAGES_IN_GROUP = 12

        # `last` is what a PeekReader has read so far.
        def initialize(files, table, last)
          @files = files
          @table = table
          @pages = []
          @groups = []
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
          each_changed_page { |page| page.each_change(&block) }
          @loose.each_value { |file| read(file, &block) }
          fill_pages(&block) if @has_new_files
        end

        def reset
          each_changed_page(&:reset)
          @loose.each_value { |file| file.last &&= Page.copy(file.counts) }
        end

        def compiled(path)
          @compiled << path
        end

        private

        # One comparison of arrays passes over a group of pages, with no call of a block for each.
        def each_changed_page
          @groups.each { |bytes, seen, pages| pages.each { |page| yield page if page.changed? } unless bytes == seen }
        end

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

          counts = @table.counts(path)
          return if counts.equal?(@paged[path]) || counts.equal?(@loose[path]&.counts)

          @loose[path] = Page::LooseFile.new(path, counts)
          @has_new_files = true
        end

        def read(file)
          last = file.last
          yield file.path, file.last = Page.copy(file.counts), last unless file.counts == last
        end

        # A file that is loaded again stays loose, or a suite that keeps reloading would fill ever more pages.
        def fill_pages(&block)
          @has_new_files = false
          batches = @loose.values.reject { |file| @paged.key?(file.path) }.each_slice(FILES_IN_PAGE)
          full = batches.select { |files| files.size == FILES_IN_PAGE }
          return if full.empty?

          full.each { |files| add_page(files, &block) }
          @groups = @pages.each_slice(PAGES_IN_GROUP).map { |pages| [pages.map(&:bytes), pages.map(&:seen), pages] }
        end

        def add_page(files, &block)
          @pages << Page.new(@table, files)
          files.zip(@pages.last.counts) do |file, counts|
            @paged[file.path] = counts
            # Another thread may have run the file just before its counts moved.
            read(@loose.delete(file.path), &block)
            unlist(file.path, counts) unless Multiplexer.joined?
          end
        end

        # Ruby before 4.0 clears every count in its table in each fork. The suite needs only the files that load after
        # it has started Coverage.
        def unlist(path, counts)
          return unless @table.counts(path).equal?(counts)

          @table.delete(path)
          @listed.delete(path)
        end
      end
    end
  end
end
