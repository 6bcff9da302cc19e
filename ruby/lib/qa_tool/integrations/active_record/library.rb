# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Active Record as a library of Databases, which describes these methods.
      module Library
        class << self
          def pools
            Configurations.pools.map { |pool| Pool.new(pool) }
          end

          def databases
            Configurations.all.map { |config| Configurations.database(config) }
          end

          def redirect
            ActiveRecord.redirect(Configurations.all)
          end

          def connect(database)
            type = ::ActiveRecord::DatabaseConfigurations::HashConfig
            connection = open_connection(type.new(database.environment, database.name, database.settings))
            connection.verify!
            yield connection
          ensure
            connection&.disconnect!
          end

          def error
            ::ActiveRecord::ActiveRecordError
          end

          def missing?(error)
            error.is_a?(::ActiveRecord::NoDatabaseError)
          end

          # A pool that was given its settings directly counts as this environment's, even if database.yml has the same
          # database under another.
          def for_tests?(database)
            all = Configurations.everywhere.map { |config| Configurations.database(config) }
            same = all.select { |one| one.identity == database.identity }
            same.empty? || same.any?(&:test_environment?)
          end

          def for_worker(number, database)
            Configurations.for_worker(number, database)
          end

          def optional?
            false
          end

          private

          def open_connection(config)
            return config.new_connection if config.respond_to?(:new_connection)

            require "active_record/connection_adapters/#{config.adapter}_adapter"
            ::ActiveRecord::Base.public_send(config.adapter_method, config.configuration_hash)
          end
        end
      end
    end
  end
end
