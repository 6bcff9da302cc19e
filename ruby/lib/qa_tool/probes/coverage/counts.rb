# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Computes the increase in Ruby's counts of the project's lines. Clearing the counts instead would wipe
      # SimpleCov's data.
      class Counts
        def initialize
          @names = {}
          @new_paths = []
          @loaded = {}
          @reader = PeekReader.new(self)
        end

        # Changes to the faster reader, if this Ruby allows it. It writes a file in `folder` to find out.
        def read_in_place(folder)
          return if Multiplexer.evals?

          table = Table.open(folder)
          @reader = PageReader.new(self, table, @reader.last) if table
        end

        # For each file that has run since the last call, as JSON: its name, the lines that count if it is newly
        # loaded, and each line that ran with how often.
        def added
          files = []
          @reader.each_change do |path, counts, last|
            @loaded[path] = true unless last
            counted = last ? "null" : "[#{counted(counts).join(",")}]"
            files << "[#{@names[path]},#{counted},[#{gains(counts, last || []).join(",")}]]"
          end
          files
        end

        # Takes the present counts as those that later ones are compared with.
        def reset
          # Ruby resizes a file's counts for code that is evaluated in its name.
          @reader = PeekReader.new(self) if Multiplexer.evals? && @reader.is_a?(PageReader)
          @reader.reset
        end

        # Notes that Ruby has counts for this file, and returns whether it is one of the project's.
        def register(path)
          @names.fetch(path) do
            @new_paths << path
            @names[path] = (Json.generate(Project.relative(path)) if Project.own?(path))
          end
        end

        def own?(path)
          !@names[path].nil?
        end

        # Every file that has had counts.
        def paths
          @names.keys
        end

        # The files outside the project that Ruby has begun to count since the last call.
        def take_foreign
          @new_paths.empty? ? [] : @new_paths.slice!(0..-1).reject { |path| own?(path) }
        end

        # Notes that a file has been compiled and has new counts. Returns whether it had any before.
        def compiled(path)
          @reader.compiled(path)
          !@loaded.delete(path).nil?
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
