# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # One database, as the project configures it. Each kind that qa can copy is a subclass, and adds:
      #
      # copy_name(number)::  what to call a worker's copy
      # exists?::            raises if its server cannot be reached
      # copy_to(names)::     makes each of those hold what this one does, unless it does already
      # url(base)::          the URL that names it, keeping what else `base` says
      class Database
        # `name` is the key in database.yml, and `settings` what stands under it.
        attr_reader :name, :environment, :settings

        class << self
          def of(config)
            build(config.name, config.env_name, config.configuration_hash)
          end

          # The database of a pool. Before Rails 6.1 a pool does not know its environment, so its database is never
          # copied.
          def of_pool(pool)
            pool.respond_to?(:db_config) ? of(pool.db_config) : build("primary", nil, pool.spec.config)
          end

          private

          def build(name, environment, settings)
            kind = case settings[:adapter].to_s
                   when /sqlite|spatialite|litedb/ then SQLite
                   when /\Apostg/ then PostgreSQL
                   when /mysql|trilogy/ then MySQL
                   else Database
                   end
            kind.new(name, environment, settings)
          end
        end

        def initialize(name, environment, settings)
          @name = name
          @environment = environment
          @settings = settings
        end

        def adapter
          settings[:adapter].to_s
        end

        # Its name on its server, or its path.
        def location
          settings[:database].to_s
        end

        def identity
          server = settings.values_at(:host, :port, :socket).compact.join(":")
          server.empty? ? location : "#{location} on #{server}"
        end

        def at(location)
          self.class.new(name, environment, settings.merge(database: location))
        end

        def in_memory?
          false
        end

        def replica?
          ![nil, false, "false"].include?(settings[:replica])
        end

        # Whether the project has marked it, with `database_tasks: false`, as managed elsewhere.
        def external?
          !replica? && [false, "false"].include?(settings[:database_tasks])
        end

        # Whether tests write to it, so that two workers must not both use it.
        def exclusive?
          !(in_memory? || replica? || external? || adapter == "nulldb")
        end

        def copyable?
          exclusive? && respond_to?(:copy_to) && !location.empty?
        end

        private

        def escape(text)
          text.b.gsub(%r{[^\w./-]}n) { |byte| format("%%%02X", byte.ord) }
        end
      end
    end
  end
end
