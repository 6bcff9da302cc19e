# frozen_string_literal: true

module QATool
  module Integrations
    module Rails
      # Loads the app in a worker before it forks children, where they would come to load most of it anyway:
      # a file that is loaded on demand is loaded twice, by a child and then by its worker.
      #
      # It is the worker's job and not the loader's, since a class may read the worker's number or start a thread.
      module EagerLoading
        TESTS_PER_FILE = 3
        MIN_TESTS = 100
        @models_are_cold = false

        class << self
          def decide(tests)
            return if tests < MIN_TESTS || Rails.application.config.eager_load || measuring_coverage?

            folders = loader ? loader.dirs.select { |folder| Project.own?(folder.to_s) } : []
            files = folders.map { |folder| Dir.glob("**/*.rb", base: folder).size }.sum
            File.write(mark, "") if files.positive? && tests >= files * TESTS_PER_FILE
          end

          def start_worker
            return unless File.exist?(mark) || Rails.application.config.eager_load

            @models_are_cold = true
            loader.eager_load if File.exist?(mark)
          rescue StandardError, ScriptError
            # The file stays unloaded, and raises again for any test that needs it.
            nil
          end

          # Loads the models' columns, which each child would otherwise ask for again. It runs after the suite hooks,
          # which may have changed the schema.
          def warm_models
            return unless @models_are_cold && ActiveRecord::Configurations.loaded?

            @models_are_cold = false
            ::ActiveRecord::Base.descendants.each { |model| warm(model) }
            Databases.disconnect
          end

          private

          def warm(model)
            return if model.abstract_class? || !model.connection_pool.equal?(::ActiveRecord::Base.connection_pool)

            model.define_attribute_methods if model.table_exists?
          rescue StandardError
            nil
          end

          def loader
            ::Rails.autoloaders.main if ::Rails.respond_to?(:autoloaders)
          end

          # Whether coverage is on. Eager loading would then make a file that no test needs count as partly covered.
          def measuring_coverage?
            defined?(::Coverage) && (!::Coverage.respond_to?(:running?) || ::Coverage.running?)
          end

          def mark
            "#{WorkerSlots.scratch}/eager-load"
          end
        end
      end
    end
  end
end
