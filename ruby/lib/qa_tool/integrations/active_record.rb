# frozen_string_literal: true

%w[
  database sqlite server postgresql mysql configurations claims subprocesses
  errors setup_lock redirects provisioning copies
].each { |name| require_relative "active_record/#{name}" }

module QATool
  module Integrations
    # Gives each worker databases of its own (Copies), and keeps workers from sharing any other (Claims).
    module ActiveRecord
      MIGRATION = "ActiveRecord::Migration"
      @hooked = false
      @trace = nil

      # Redirects and claims a database before a pool connects. The pool's public callbacks all come after it has
      # connected.
      module Connecting
        def new_connection
          Copies.redirect(db_config) if respond_to?(:db_config)
          Claims.claim(Database.of_pool(self))
          super
        end
      end

      # Wraps the place where Rails reloads a stale schema in a subprocess. It is prepended to Migration's singleton
      # class.
      module SchemaUpkeep
        def maintain_test_schema!
          # Its databases are not known until it has loaded.
          ::ActiveRecord.const_get(:Base)
          Copies.maintaining_schema { super() }
        end
      end

      class << self
        def boot(settings)
          Copies.start(enabled: settings.flag?(:databases), first: settings.flag?(:first))
          hook_connections
          # The boot's first connection must be seen, and it is the project that loads Active Record.
          @trace = TracePoint.new(:end) { |point| module_ended(point) }
          @trace.enable
        end

        def hook_connections
          return if @hooked || !defined?(::ActiveSupport) || !::ActiveSupport.respond_to?(:on_load)

          ::ActiveSupport.on_load(:active_record) do
            ::ActiveRecord::ConnectionAdapters::ConnectionPool.prepend(Connecting)
          end
          @hooked = true
        end

        def add_suite_info(info)
          @trace&.disable
          databases = Configurations.pools.map { |pool| Database.of_pool(pool) }
          info[:environment][:database] = databases.first&.adapter
          shared = databases.find { |database| database.exclusive? && !Copies.covers?(database) }
          info[:shared_database] = shared&.identity
        end

        def start_worker(channel)
          hook_connections
          Copies.start_worker
          Claims.start(channel)
        end

        # Describes a connection that a fork would lose, or returns nil. Active Record drops its connections in a fork.
        def fork_hazard
          pools = Configurations.pools.select(&:connected?)
          return "holds an in-memory database" if pools.any? { |pool| Database.of_pool(pool).in_memory? }

          "keeps a database transaction open" if pools.any? { |pool| Configurations.in_transaction?(pool) }
        end

        private

        # Patches Active Record as its files load. A helper may use Migration before Base is loaded, which is too early
        # for any load hook.
        def module_ended(point)
          path = point.path
          hook_connections if path.end_with?("/active_support/lazy_load_hooks.rb")
          return unless path.end_with?("/active_record/migration.rb") && point.self.name == MIGRATION

          point.self.singleton_class.prepend(SchemaUpkeep)
          @trace.disable
        end
      end

      ForkHazards.register { fork_hazard }
      Lifecycle.on(:booting) { |loader| boot(loader.settings) }
      Lifecycle.on(:load_failed) { |exception| Errors.explain_load_error(exception) }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      # An open SQLite database must not be carried across a fork.
      Lifecycle.on(:forking) { Configurations.disconnect }
      Lifecycle.on(:worker_starting) { |worker| start_worker(worker.channel) }
      Lifecycle.on(:test_starting) { hook_connections }
    end
  end
end
