# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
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

          # Redirects a configuration, and yields its database if it did. A replica has its primary's location, and
          # follows it.
          def apply(config)
            return if @targets.empty?

            database = Database.of(config)
            target = @targets[database.location]
            return if target.nil? || database.external? || Configurations::TEST_ENVIRONMENT !~ database.environment

            # Rails renames its own workers' databases by the same means.
            config._database = target
            yield database, target if block_given?
          end

          # Writes the redirects to a file, since some workers boot by themselves. `plan` has each number's further
          # redirects.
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
