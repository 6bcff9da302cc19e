# frozen_string_literal: true

module QATool
  module Integrations
    module Sequel
      # Sequel as a library of Databases, which describes these methods.
      module Library
        # A helper connects to these in order to create its test database.
        ADMINISTRATIVE = %w[postgres template1 mysql information_schema].freeze
        MISSING = /database .* does not exist|unknown database/i.freeze
        # The databases that were opened with `keep_reference: false`, which Sequel does not list.
        @unlisted = []

        class << self
          def remember(db)
            @unlisted |= [db] if @unlisted && !::Sequel::DATABASES.include?(db)
          end

          def forget(db)
            @unlisted&.delete(db)
          end

          # Lets go of the unlisted databases, and of those that tests will open.
          def stop_remembering
            @unlisted = nil
          end

          # One that has no name and no connection may be borrowing Active Record's.
          def pools
            return [] unless Sequel.hooked?

            real = (::Sequel::DATABASES | @unlisted.to_a).reject { |db| db.adapter_scheme == :mock }
            all = real.flat_map { |db| db.servers.map { |server| Pool.new(db, server) } }
            all.select { |pool| pool.connected? || !pool.database.location.empty? }
          end

          def databases
            pools.map(&:database)
          end

          # There is nothing to do ahead of time, since each connection is redirected as it opens.
          def redirect; end

          def connect(database)
            connection = Connection.new(database.settings)
            yield connection
          ensure
            connection&.disconnect
          end

          def error
            ::Sequel::Error
          end

          def missing?(error)
            error.is_a?(::Sequel::DatabaseConnectionError) && MISSING =~ error.message
          end

          def for_tests?(database)
            !ADMINISTRATIVE.include?(database.location)
          end

          def for_worker(_number, _database); end

          # Sequel has no test environment of its own, so qa cannot be sure that a database is meant to be copied.
          def optional?
            true
          end
        end

        Lifecycle.on(:test_starting) { stop_remembering }
      end
    end
  end
end
