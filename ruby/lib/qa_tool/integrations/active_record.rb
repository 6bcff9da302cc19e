# frozen_string_literal: true

%w[configurations pool library subprocesses].each { |name| require_relative "active_record/#{name}" }

module QATool
  module Integrations
    # Steps into Active Record's connections, so that they go to the worker's own databases.
    module ActiveRecord
      @hooked = false

      # Redirects and claims a database before a pool connects. The pool's public callbacks all come after it has
      # connected.
      module Connecting
        def new_connection
          ActiveRecord.redirect([db_config]) if respond_to?(:db_config)
          Databases::Claims.claim(Pool.new(self).database)
          super
        end
      end

      # Wraps the place where Rails reloads a stale schema in a subprocess. It is prepended to Migration's singleton
      # class.
      module SchemaUpkeep
        def maintain_test_schema!
          # Its databases are not known until it has loaded.
          ::ActiveRecord.const_get(:Base)
          ActiveRecord.maintaining_schema { super() }
        end
      end

      class << self
        def hook_connections
          return if @hooked || !defined?(::ActiveSupport) || !::ActiveSupport.respond_to?(:on_load)

          ::ActiveSupport.on_load(:active_record) do
            ::ActiveRecord::ConnectionAdapters::ConnectionPool.prepend(Connecting)
          end
          @hooked = true
        end

        # Points configurations at this process's databases. In a boot, the rest of database.yml goes with them.
        def redirect(configs)
          configs |= Configurations.declared if Databases::Copies.boot
          Databases::Copies.guard_boot(configs.map { |config| Configurations.database(config) })
          configs.each do |config|
            target = Databases::Copies.target(Configurations.database(config))
            # Rails renames its own workers' databases by the same means.
            config._database = target if target
          end
        end

        def maintaining_schema(&block)
          return yield unless Databases::Copies.boot

          redirect([])
          WorkerSlots.with_variables(Subprocesses.all_variables, &block)
        rescue ::ActiveRecord::NoDatabaseError
          Databases::Copies.boot == :first && create_missing ? retry : raise
        end

        def add_suite_info(info)
          # A suite that connects only in its hooks is connected all the same, and each child would set that up anew.
          if defined?(::ActiveRecord::VERSION) && Library.pools.empty? && !Rails.application
            info[:costly_start] ||= "connect Active Record"
          end
          return if !Configurations.loaded? || !defined?(::ActiveRecord::ConnectionAdapters::ConnectionPool) || known?

          UnknownVersion.report(info, "ActiveRecord", "give each worker its own database")
        end

        def start_worker
          hook_connections
          ENV.update(Subprocesses.variables)
        end

        private

        # Whether the private methods that qa steps into are there.
        def known?
          pool = ::ActiveRecord::ConnectionAdapters::ConnectionPool
          methods = pool.instance_methods(false) + pool.private_instance_methods(false)
          pool.include?(Connecting) && methods.include?(:new_connection) &&
            Configurations.all.all? { |config| config.respond_to?(:_database=) }
        end

        # Creates missing databases, and returns whether there were any. Rails then finds their schema stale, and
        # loads it.
        def create_missing
          declared = Configurations.declared.map { |config| Configurations.database(config) }
          Databases::Copies.covered(declared).grep(Databases::Server).reject(&:exists?).each(&:create).any?
        rescue StandardError
          false
        end
      end

      Databases.libraries << Library
      Definitions.on("ActiveSupport", "/active_support/lazy_load_hooks.rb") { hook_connections }
      # A helper may use Migration before Base is loaded, which is too early for any load hook.
      Definitions.on("ActiveRecord::Migration", "/active_record/migration.rb") do |migration|
        migration.singleton_class.prepend(SchemaUpkeep)
      end
      Lifecycle.on(:booting) { hook_connections }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      Lifecycle.on(:worker_starting) { start_worker }
      Lifecycle.on(:test_starting) { hook_connections }
    end
  end
end
