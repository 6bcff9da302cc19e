# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Finds the counts that have changed through Ruby's public interface, which copies those of every loaded file.
      class PeekReader
        # The counts of each of the project's files at the last read.
        attr_reader :last

        def initialize(files)
          @files = files
          @last = {}
        end

        # Yields the path, the counts and the earlier counts of each of the project's files that has run since the last
        # call. A newly loaded file has no earlier counts.
        def each_change
          Multiplexer.peek.each do |path, counts|
            next unless @files.register(path)

            counts = counts[:lines] if counts.is_a?(Hash)
            last = @last[path]
            yield path, @last[path] = counts, last unless counts == last
          end
        end

        def reset
          each_change { nil }
        end

        def compiled(path)
          @last.delete(path)
        end
      end
    end
  end
end
