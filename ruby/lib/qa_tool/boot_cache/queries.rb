# frozen_string_literal: true

module QATool
  module BootCache
    # Observes what a resident boot asks of its databases through Active Record, such as the columns of a table.
    module Queries
      COMMENT = %r{\A\s*/\*.*?\*/}m.freeze
      # Statements that change no data. Any other counts as a write.
      HARMLESS = /\A\W*(?:SELECT|SHOW|DESCRIBE|PRAGMA|SET|BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE)\b/i.freeze
      READ = /\A\W*(?:(?:SELECT|SHOW)\b.*\bFROM\b|PRAGMA\s+\w+\(|SHOW\s+CREATE\b|DESCRIBE\b)/im.freeze
      # PostgreSQL's adapter asks for these on every new connection.
      CONNECTING = /\bFROM pg_type\b/.freeze
      @reads = {}

      class << self
        def start
          Integrations::Definitions.on("ActiveSupport::Notifications", "/active_support/notifications.rb") do |events|
            events.subscribe("sql.active_record") { |*, payload| note(payload) if Observations.recording? }
          end
        end

        # Records the answers to the queries so far. Call it before a checkpoint.
        def observe
          @reads.each do |identity, (database, queries)|
            asked = queries.uniq
            Observations.renew("what the boot read in the database #{identity}") { answers(database, asked) }
          end
        end

        private

        def note(payload)
          sql = payload[:sql].to_s.b.sub(COMMENT, "")
          return Hazards.note("writes to a database") if HARMLESS !~ sql
          return if READ !~ sql || CONNECTING =~ sql

          config = payload[:connection].try(:pool).try(:db_config)
          return Hazards.note("reads a database that qa cannot check") unless config.respond_to?(:configuration_hash)

          database = Integrations::ActiveRecord::Configurations.database(config)
          (@reads[database.identity] ||= [database, []]).last << [payload[:sql].dup, payload[:binds].to_a.dup]
        end

        def answers(database, queries)
          Integrations::ActiveRecord::Library.connect(database) do |connection|
            queries.map { |sql, binds| answer(connection, sql, binds) }
          end
        end

        def answer(connection, sql, binds)
          connection.exec_query(sql, "SCHEMA", binds).rows
        rescue ::ActiveRecord::StatementInvalid => e
          e.class
        end
      end
    end
  end
end
