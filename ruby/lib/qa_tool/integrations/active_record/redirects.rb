# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Where this process goes in place of each of the suite's own databases. Both are known by their locations.
      module Redirects
        @targets = {}
        # For qa's copies only, not for databases that the project numbers.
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

          # A replica has its primary's location, and so moves with it. Yields the database if it moved.
          def apply(config)
            return if @targets.empty?

            database = Database.of(config)
            target = @targets[database.location]
            return if target.nil? || database.external? || Configurations::TEST_ENVIRONMENT !~ database.environment

            # Rails renames its own workers' databases by the same means.
            config._database = target
            yield database, target if block_given?
          end

          # For the workers, some of which boot by themselves. `plan` has the further moves of each number.
          def publish(plan)
            File.binwrite(path, Marshal.dump([plan.transform_values { |more| @targets.merge(more) }, @originals]))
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
