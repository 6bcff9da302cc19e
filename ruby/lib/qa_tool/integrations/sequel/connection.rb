# frozen_string_literal: true

module QATool
  module Integrations
    module Sequel
      # A connection of qa's own, with those methods of Active Record's that copying a database uses.
      class Connection
        # The option that marks it, so that it is neither redirected nor claimed.
        OWN = :qa_own
        # Options that would run the suite's code, or open more connections.
        LEFT_OUT = %i[
          after_connect before_preconnect connect_opts_proc connect_sqls extensions logger loggers pool_class preconnect
          preconnect_extensions search_path servers
        ].freeze

        def initialize(settings)
          options = settings.reject { |key, _| LEFT_OUT.include?(key) }
          @db = ::Sequel.connect(options.merge(OWN => true, keep_reference: false, single_threaded: true, test: true))
        end

        def execute(statement)
          @db.run(statement)
          true
        end

        def select_rows(query)
          @db.fetch(query).map(&:values)
        end

        def select_values(query)
          select_rows(query).map(&:first)
        end

        def select_value(query)
          select_values(query).first
        end

        def quote(value)
          @db.literal(value)
        end

        def database_version
          @db.server_version
        end

        def disconnect
          @db.disconnect
        end
      end
    end
  end
end
