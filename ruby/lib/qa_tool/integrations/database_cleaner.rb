# frozen_string_literal: true

module QATool
  module Integrations
    # Keeps DatabaseCleaner's Active Record strategies on the worker's own databases.
    module DatabaseCleaner
      # What a strategy remembers of the connection that it first cleaned.
      MEMOS = %i[@connection @db_name].freeze

      # Gives a named database's settings the name of the worker's copy. A strategy reads them when it is set up, and
      # later looks for the model whose database has that name. It is prepended to the strategies' base.
      module Renaming
        def connection_hash
          DatabaseCleaner.redirect(super)
        end
      end

      class << self
        def install
          base.prepend(Renaming) if base && known?
        end

        def redirect(settings)
          return settings unless settings.is_a?(Hash) && ActiveRecord::Configurations.loaded?

          symbolized = settings.map { |key, value| [key.to_sym, value] }.to_h
          target = Databases::Redirects.target(Databases::Database.build(ActiveRecord::Library, "", "test", symbolized))
          key = settings.key?("database") ? "database" : :database
          target ? settings.merge(key => target) : settings
        end

        # Has the strategies ask for their connections again. One from the boot is closed, or would open the suite's own
        # database again.
        def forget_connections
          return unless base

          ObjectSpace.each_object(base).to_a.each do |strategy|
            (strategy.instance_variables & MEMOS).each { |name| strategy.remove_instance_variable(name) }
          end
        end

        def add_suite_info(info)
          return if !base || known?

          UnknownVersion.report(info, "DatabaseCleaner", "point the strategies at each worker's database")
        end

        private

        # A class from version 2, and a module before.
        def base
          ::DatabaseCleaner::ActiveRecord::Base if defined?(::DatabaseCleaner::ActiveRecord::Base)
        end

        def known?
          base.method_defined?(:connection_hash)
        end
      end

      Definitions.on("DatabaseCleaner::ActiveRecord::Base", "/active_record/base.rb") { install }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      Lifecycle.on(:worker_starting) { forget_connections }
    end
  end
end
