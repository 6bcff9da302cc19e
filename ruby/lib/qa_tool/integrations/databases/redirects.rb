# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # Maps the location of each of the suite's own databases to the one that this process uses in its place.
      module Redirects
        @targets = {}
        # The original of each of qa's copies. Databases that the project numbers itself are not in it.
        @originals = {}

        class << self
          def add(location, target)
            @targets[location] = target
          end

          def note_copy(copy, original)
            @originals[copy] = original
          end

          def copy?(database)
            @originals.key?(database.location)
          end

          def original(database)
            @originals.fetch(database.location, database.location)
          end

          # The location to use in place of a database's, or nil. A replica has its primary's location, and follows it.
          def target(database)
            @targets[database.location] if !@targets.empty? && database.test_environment? && !database.external?
          end

          # Writes the redirects to a file, since some workers boot by themselves. `plan` has each number's further
          # redirects.
          def publish(plan)
            targets = plan.map { |number, more| [number, @targets.merge(more)] }.to_h
            File.binwrite(path, Marshal.dump([targets, @originals]))
          end

          def read
            return unless File.file?(path)

            plan, @originals = Marshal.load(File.binread(path)) # rubocop:disable Security/MarshalLoad
            @targets = plan.fetch(WorkerSlots.own)
          end

          private

          def path
            "#{WorkerSlots.scratch}/databases"
          end
        end
      end
    end
  end
end
