# frozen_string_literal: true

%w[pool connection library].each { |name| require_relative "sequel/#{name}" }

module QATool
  module Integrations
    # Steps into Sequel's connections, so that they go to the worker's own databases. A Sequel database may be frozen,
    # so its options stay as they are, and each new connection is redirected.
    module Sequel
      @hooked = false

      # Changes the options of each new connection. It is prepended to Sequel::Database, which has no public hook that
      # comes before connecting.
      module Redirecting
        # The working folder when the database was opened. Natively its connection would last, wherever a test went.
        def qa_folder
          defined?(@qa_folder) ? @qa_folder : Project::ROOT
        end

        def initialize(*)
          @qa_folder = Core::EXPAND.call(".")
          super
        end

        private

        def server_opts(server)
          options = super
          location = Sequel.location(self, options)
          location ? options.merge(database: location) : options
        end
      end

      # Claims a database before a pool connects. It is prepended to the base class of Sequel's pools.
      module Connecting
        private

        def make_new(server)
          Sequel.connecting(db, server)
          super
        end
      end

      class << self
        def loaded?
          defined?(::Sequel) && !Object.autoload?(:Sequel) && defined?(::Sequel::DATABASES)
        end

        def hook_connections
          return if @hooked || !loaded? || !known?

          ::Sequel::Database.prepend(Redirecting)
          ::Sequel::ConnectionPool.prepend(Connecting)
          @hooked = true
        end

        def hooked?
          @hooked
        end

        # The name or path that a connection with these options should open instead, or nil.
        def location(db, options)
          return if options[Connection::OWN]

          database = Pool.describe(db, options)
          moved = database.is_a?(Databases::SQLite) && db.qa_folder != Core::EXPAND.call(".")
          Databases::Copies.target(database) || (database.settings[:database] if moved)
        end

        def connecting(db, server)
          return if db.opts[Connection::OWN]

          Library.remember(db)
          pool = Pool.new(db, server)
          Databases::Copies.guard_boot([pool.database])
          Databases::Claims.claim(pool.database)
        end

        def add_suite_info(info)
          UnknownVersion.report(info, "Sequel", "give each worker its own database") if loaded? && !known?
        end

        private

        # Whether the private methods that qa steps into are there.
        def known?
          defined?(::Sequel::ConnectionPool) && ::Sequel::ConnectionPool.private_method_defined?(:make_new) &&
            ::Sequel::Database.private_method_defined?(:server_opts)
        end
      end

      Databases.libraries << Library
      Definitions.on("Sequel", "/sequel/core.rb") { hook_connections }
      %i[booting worker_starting test_starting].each { |event| Lifecycle.on(event) { hook_connections } }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
    end
  end
end
