# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # The counts of several files, moved next to each other in memory, so that one comparison of bytes shows whether
      # any of them has run.
      #
      # Each file's counts become a slice of one array. A slice shares its array's memory, and Ruby counts a line by
      # writing straight to that memory.
      class Page
        # Ruby copies a short slice, so each slice is taken this much longer and then shortened.
        PADDING = Array.new(256).freeze
        # A file that is in no page, with its counts from the table and the last copy of them.
        LooseFile = Struct.new(:path, :counts, :last)

        # The files' counts, the bytes of all of them, and those bytes as they were at the last read.
        attr_reader :counts, :bytes, :seen

        # Copies counts. `dup` would share their memory, and so go on counting.
        def self.copy(counts)
          counts + []
        end

        def initialize(table, files)
          @paths = files.map(&:path)
          @memory = []
          @spans = files.map { |file| [@memory.size, file.last.size].tap { @memory.concat(file.last) } }
          @size = @memory.size
          @memory.concat(PADDING).freeze
          @counts = @spans.map { |start, size| slice(start, size) }
          @bytes = table.bytes(@memory, @size)
          @seen = String.new << @bytes
          @last = files.map(&:last)
          files.zip(@counts) { |file, counts| table.replace(file.path, file.counts, counts) }
        end

        def changed?
          @bytes != @seen
        end

        # Yields as PeekReader does. The bytes are copied first, so that what a thread runs meanwhile shows next time.
        def each_change
          @seen.clear << @bytes
          @last ||= @spans.map { |start, size| @baseline[start, size] }
          @counts.each_with_index do |counts, index|
            last = @last[index]
            yield @paths[index], @last[index] = Page.copy(counts), last unless counts == last
          end
        end

        # Every fork resets every page, so the files' own copies are made only when they are needed.
        def reset
          @seen.clear << @bytes
          @baseline = Page.copy(@memory.first(@size))
          @last = nil
        end

        private

        def slice(start, size)
          @memory[start, size + PADDING.size].tap { |counts| counts.pop(PADDING.size) }
        end
      end
    end
  end
end
