# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # One of Active Record's connection pools.
      class Pool
        def initialize(pool)
          @pool = pool
        end

        # Before Rails 6.1 a pool does not know its environment, so its database is never copied.
        def database
          return Configurations.database(@pool.db_config) if @pool.respond_to?(:db_config)

          Databases::Database.build(Library, "primary", nil, @pool.spec.config)
        end

        def connected?
          @pool.connected?
        end

        # Whether one of its connections has reached the server.
        def active?
          @pool.connections.any?(&:active?)
        end

        # Active Record may replace a connection at any time, so a suite cannot rely on what it has set in one.
        def inspect_session; end

        # Describes what its connections hold that a new one would lack, or returns nil.
        def hazard
          return unless @pool.connections.any? { |connection| connection.open_transactions.positive? }

          "keeps a database transaction open"
        end

        def disconnect
          @pool.disconnect!
        end
      end
    end
  end
end
