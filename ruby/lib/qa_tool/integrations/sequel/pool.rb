# frozen_string_literal: true

module QATool
  module Integrations
    module Sequel
      # The connections of a Sequel database to one of its servers. Most have only the server `:default`.
      class Pool
        ENVIRONMENT_VARIABLES = %w[RAILS_ENV HANAMI_ENV APP_ENV RACK_ENV].freeze
        # Queries for what a helper may have set up in a connection by hand, by the database's type.
        SESSION_QUERIES = {
          sqlite: ["SELECT name FROM sqlite_temp_master", "SELECT name FROM pragma_database_list WHERE seq > 1",
                   "SELECT name FROM pragma_function_list", "SELECT name FROM pragma_collation_list",
                   "PRAGMA foreign_keys", "PRAGMA recursive_triggers"],
          postgres: ["SELECT name, setting FROM pg_settings WHERE source = 'session'", "SELECT current_user",
                     "SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()"],
          mysql: ["SELECT @@sql_mode, @@time_zone, @@foreign_key_checks"]
        }.freeze
        # The Sequel databases whose connections were found to be set up by hand.
        CUSTOMIZED = {}.compare_by_identity

        class << self
          # The Database that a connection with these options would open.
          def describe(db, options)
            settings = options.merge(adapter: db.adapter_scheme, database: name_in(db, options))
            settings[:replica] = true if options[:readonly]
            environment = ENV.values_at(*ENVIRONMENT_VARIABLES).compact.first || "test"
            Databases::Database.build(Library, "sequel", environment, settings)
          end

          private

          # A connection string overrides the name, and qa cannot change it.
          def name_in(db, options)
            return if options[:conn_str] || options[:driver_options].to_h.key?(:dbname)

            name = options[:database].to_s
            is_path = db.adapter_scheme == :sqlite && name !~ /\A(?:file:|:memory:\z|\s*\z)/
            is_path ? Core::EXPAND.call(name, db.qa_folder) : name
          end
        end

        def initialize(db, server)
          @db = db
          @server = server
        end

        def database
          options = @db.send(:server_opts, @server)
          Pool.describe(@db, @server == :read_only ? options.merge(replica: true) : options)
        end

        def connected?
          size = @db.pool.method(:size)
          (size.arity.zero? ? size.call : size.call(@server)).positive?
        end

        # Sequel's pools hold only connections that have reached the server.
        def active?
          connected?
        end

        # Describes what its connections hold that a new one would lack, or returns nil.
        def hazard
          return "keeps a database transaction open" if in_transaction?

          "sets up its connection to #{database.identity} outside `after_connect`" if CUSTOMIZED.key?(@db)
        end

        # Looks for settings, functions and temporary tables that only the present connection has. It costs a second
        # connection, so `hazard` goes by the last look.
        def inspect_session
          return if @server != :default || !connected? || database.in_memory? || hazard

          changes = { database: database.settings[:database], keep_reference: false, preconnect: false, test: false }
          fresh = @db.class.new(@db.opts.merge(changes))
          CUSTOMIZED[@db] = true unless session(@db) == session(fresh)
        ensure
          Library.forget(fresh)
          fresh&.disconnect
        end

        def disconnect
          @db.disconnect(server: @server)
        end

        private

        # `in_transaction?` answers only for this thread, and misses a transaction that `run("BEGIN")` opened.
        def in_transaction?
          found = !@db.instance_variable_get(:@transactions).to_h.empty?
          @db.pool.all_connections { |connection| found ||= driver_in_transaction?(connection) } unless found
          found
        end

        def driver_in_transaction?(connection)
          return connection.transaction_active? if connection.respond_to?(:transaction_active?)

          connection.respond_to?(:transaction_status) && connection.transaction_status != ::PG::PQTRANS_IDLE
        end

        def session(db)
          SESSION_QUERIES.fetch(@db.database_type, []).map do |query|
            begin
              db.fetch(query).map { |row| row.values.inspect }.sort
            rescue ::Sequel::Error
              nil # This version of the database cannot tell.
            end
          end
        end
      end
    end
  end
end
