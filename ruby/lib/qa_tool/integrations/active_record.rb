# frozen_string_literal: true

module QATool
  module Integrations
    # Keeps workers from sharing a database. qa learns which ones the boot has set up, and a worker
    # claims each database before it connects, which covers those that a hook or test sets up later.
    module ActiveRecord
      IN_MEMORY = /\A(?:file:)?:memory:|mode=memory|\A\z/.freeze
      @channel = nil
      @guarded = false
      @claimed = {}
      @lock = Mutex.new

      # Prepended to the connection pool, whose public callbacks all come after it has connected.
      module Claims
        private

        def new_connection
          ActiveRecord.claim(self)
          super
        end
      end

      class << self
        def in_memory?
          pools.any? { |pool| identity(pool).nil? && pool.connected? }
        end

        def survey(survey)
          survey[:environment][:database] = pools.map { |pool| configuration(pool)[:adapter].to_s }.first
          survey[:shared_database] = pools.map { |pool| identity(pool) }.compact.first
        end

        def start_worker(channel)
          @channel = channel
          pools.select(&:connected?).each { |pool| claim(pool) }
          guard
        end

        def guard
          return if @guarded || !defined?(::ActiveSupport) || !::ActiveSupport.respond_to?(:on_load)

          @guarded = true
          ::ActiveSupport.on_load(:active_record) { ::ActiveRecord::ConnectionAdapters::ConnectionPool.prepend(Claims) }
        end

        # qa answers only if no other worker has the database; otherwise it ends this one.
        def claim(pool)
          database = identity(pool)
          return unless database && @channel&.owned?

          @lock.synchronize do
            @claimed[database] ||= begin
              @channel.tell(:claim, resource: database)
              @channel.receive
            end
          end
        end

        private

        # Looking must not be what loads Active Record.
        def pools
          return [] unless defined?(::ActiveRecord) && ::ActiveRecord.const_defined?(:Base, false)
          return [] if ::ActiveRecord.autoload?(:Base)

          handler = ::ActiveRecord::Base.connection_handler
          handler.respond_to?(:each_connection_pool) ? handler.each_connection_pool.to_a : handler.connection_pool_list
        end

        def configuration(pool)
          pool.respond_to?(:db_config) ? pool.db_config.configuration_hash : pool.spec.config
        end

        # Nil for a database that only this process can see.
        def identity(pool)
          adapter, database, *server = configuration(pool).values_at(:adapter, :database, :host, :port, :socket)
          return [database, *server.compact].join(" on ") unless adapter.to_s.start_with?("sqlite")

          root = defined?(::Rails.root) && ::Rails.root ? ::Rails.root.to_s : Project::ROOT
          Project.relative(File.expand_path(database.to_s, root)) unless IN_MEMORY =~ database.to_s
        end
      end

      Lifecycle.on(:loaded) { |_, survey| survey(survey) }
      Lifecycle.on(:worker_starting) { |worker| start_worker(worker.channel) }
      Lifecycle.on(:test_starting) { guard }
    end
  end
end
