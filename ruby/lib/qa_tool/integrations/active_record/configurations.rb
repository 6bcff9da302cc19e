# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Finds the suite's database configurations and pools, without causing Active Record to load.
      module Configurations
        # The names of test environments. `default_env` is Active Record's name where nothing names an environment.
        TEST_ENVIRONMENT = /(?:\A|[_-])test|\A(?:ci|default_env)\z/.freeze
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

          def pools_of(database)
            pools.select { |pool| Database.of_pool(pool).identity == database.identity }
          end

          # Active Record's configurations for every pool, and all that database.yml has for this environment.
          def all
            (pools.select { |pool| pool.respond_to?(:db_config) }.map(&:db_config) + declared).uniq
          end

          def declared
            everywhere.select(&:for_current_env?)
          end

          # Whether a database is meant for tests. Its environment's name is not enough, since a pool that was given its
          # settings directly counts as this environment's, wherever they point.
          def for_tests?(database)
            same = everywhere.map { |config| Database.of(config) }.select { |one| one.identity == database.identity }
            TEST_ENVIRONMENT =~ database.environment.to_s &&
              (same.empty? || same.any? { |other| TEST_ENVIRONMENT =~ other.environment })
          end

          def in_transaction?(pool)
            pool.connections.any? { |connection| connection.open_transactions.positive? }
          end

          # Disconnects the pools, except those that would lose an in-memory database or an open transaction.
          def disconnect
            pools.each do |pool|
              pool.disconnect! if pool.connected? && !Database.of_pool(pool).in_memory? && !in_transaction?(pool)
            end
          end

          # Whether the project itself gives each worker another database in place of this one.
          def numbered?(database)
            return ParallelTests::EnvReads.for_database? unless for_worker(1, database)

            for_worker(1, database).identity != for_worker(2, database)&.identity
          end

          # The database that a Rails app's database.yml names in place of this one, for the worker with that number.
          def for_worker(number, database)
            return unless Rails.application && declared.any? { |config| config.name == database.name }

            @numbered[number] ||= WorkerSlots.as_worker(number) do
              ::ActiveRecord::DatabaseConfigurations.new(Rails.application.config.database_configuration)
            end
            config = @numbered[number].configurations.find { |one| one.for_current_env? && one.name == database.name }
            Database.of(config) if config
          end

          private

          def everywhere
            return [] unless loaded? && ::ActiveRecord::Base.respond_to?(:configurations)

            configurations = ::ActiveRecord::Base.configurations
            configs = configurations.respond_to?(:configurations) ? configurations.configurations : []
            configs.select { |config| config.respond_to?(:configuration_hash) }
          end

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
