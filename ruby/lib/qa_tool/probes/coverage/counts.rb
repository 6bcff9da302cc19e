# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Computes the increase in Ruby's counts of the project's lines. Clearing the counts instead would wipe
      # SimpleCov's data.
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

        # Forgets a file's counts, and returns whether it had any.
        def forget(path)
          !@last.delete(path).nil?
        end

        private

        def counted(counts)
          counts.each_index.select { |index| counts[index] }.map(&:succ)
        end

        # Each line that ran, followed by how often. It uses no block, since it runs after each test for every line of
        # each file that the test touched.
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
