# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Finds what Ruby's counts of the project's lines have gained. Clearing them would rob SimpleCov.
      class Counts
        def initialize
          @names = Hash.new { |known, path| known[path] = (Project.relative(path) if Project.own?(path)) }
          @last = {}
        end

        # For each file that has run since the last call: its name, the lines that count if it is newly
        # loaded, and each line that ran with how often.
        def added(result)
          result.each_with_object([]) do |(path, counts), files|
            next unless (name = @names[path])

            counts = counts[:lines] if counts.is_a?(Hash)
            last = @last[path]
            next if counts == last

            @last[path] = counts
            files << [name, last ? nil : counted(counts), gains(counts, last || [])]
          end
        end

        # Returns whether the file was known.
        def forget(path)
          !@last.delete(path).nil?
        end

        private

        def counted(counts)
          counts.each_index.select { |index| counts[index] }.map(&:succ)
        end

        # It runs after each test, for each line of each file that the test touched, so it has no block.
        def gains(counts, last)
          gains = []
          index = -1
          while (index += 1) < counts.size
            next unless (count = counts[index])

            before = last[index] || 0
            # A count falls only when the file is loaded again.
            gains.push(index + 1, count > before ? count - before : count) unless count == before || count.zero?
          end
          gains
        end
      end
    end
  end
end
