# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Finds the suite's database configurations and pools, without causing Active Record to load.
      module Configurations
        @numbered = {}

        class << self
          def loaded?
            defined?(::ActiveRecord) && ::ActiveRecord.const_defined?(:Base, false) && !::ActiveRecord.autoload?(:Base)
          end

          def pools
            return [] unless loaded? && ::ActiveRecord::Base.respond_to?(:connection_handler)

            handlers.flat_map do |handler|
              lister = %i[each_connection_pool all_connection_pools].find { |name| handler.respond_to?(name) }
              handler.public_send(lister || :connection_pool_list).to_a
            end
          end

          def database(config)
            Databases::Database.build(Library, config.name, config.env_name, config.configuration_hash)
          end

          # Active Record's configurations for every pool, and all that database.yml has for this environment.
          def all
            (pools.select { |pool| pool.respond_to?(:db_config) }.map(&:db_config) + declared).uniq
          end

          def declared
            everywhere.select(&:for_current_env?)
          end

          # The database that a Rails app's database.yml names in place of this one, for the worker with that number.
          def for_worker(number, original)
            return unless Rails.application && declared.any? { |config| config.name == original.name }

            @numbered[number] ||= WorkerSlots.as_worker(number) do
              ::ActiveRecord::DatabaseConfigurations.new(Rails.application.config.database_configuration)
            end
            config = @numbered[number].configurations.find { |one| one.for_current_env? && one.name == original.name }
            database(config) if config
          end

          # The configurations of every environment.
          def everywhere
            return [] unless loaded? && ::ActiveRecord::Base.respond_to?(:configurations)

            configurations = ::ActiveRecord::Base.configurations
            configs = configurations.respond_to?(:configurations) ? configurations.configurations : []
            configs.select { |config| config.respond_to?(:configuration_hash) }
          end

          private

          # All connection handlers. Up to Rails 7.0 each role may have its own.
          def handlers
            base = ::ActiveRecord::Base
            owner = [::ActiveRecord, base].find { |one| one.respond_to?(:legacy_connection_handling) }
            [base.connection_handler] | (owner&.legacy_connection_handling ? base.connection_handlers.values : [])
          end
        end
      end
    end
  end
end
