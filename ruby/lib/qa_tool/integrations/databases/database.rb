# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # One database, as the project configures it. Each kind that qa can copy is a subclass, and adds:
      #
      # copy_name(number)::  what to call a worker's copy
      # exists?::            raises if its server cannot be reached
      # copy_to(names)::     makes each of those hold what this one does, unless it does already
      # url(base)::          the URL that names it, keeping what else `base` says
      class Database
        # The names of test environments. `default_env` is Active Record's name where nothing names an environment.
        TEST_ENVIRONMENT = /(?:\A|[_-])test|\A(?:ci|default_env)\z/.freeze

        # `name` is the key in database.yml, and `settings` what stands under it. `library` is what connects to it.
        attr_reader :library, :name, :environment, :settings

        def self.build(library, name, environment, settings)
          kind = case settings[:adapter].to_s
                 when /sqlite|spatialite|litedb/ then SQLite
                 when /\Apostg/ then PostgreSQL
                 when /mysql|trilogy/ then MySQL
                 else Database
                 end
          kind.new(library, name, environment, settings)
        end

        def initialize(library, name, environment, settings)
          @library = library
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
          label = location.empty? ? "of #{adapter}" : location
          server.empty? ? label : "#{label} on #{server}"
        end

        def at(location)
          with(database: location)
        end

        def with(changes)
          self.class.new(library, name, environment, settings.merge(changes))
        end

        def test_environment?
          !TEST_ENVIRONMENT.match(environment.to_s).nil?
        end

        def for_tests?
          test_environment? && library.for_tests?(self)
        end

        # The database that the project gives the worker with that number in place of this one, if qa can tell.
        def for_worker(number)
          library.for_worker(number, self)
        end

        # Whether the project itself gives each worker another database in place of this one.
        def numbered?
          first = for_worker(1)
          first ? first.identity != for_worker(2)&.identity : ParallelTests::EnvReads.for_database?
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
          !(in_memory? || replica? || external? || %w[nulldb mock].include?(adapter))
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
