# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # A MySQL or MariaDB database. These cannot clone a database, and make tables slowly. So a copy is rebuilt only if
      # the definitions differ, and otherwise only the tables whose rows differ are filled again.
      class MySQL < Server
        OBJECTS = <<~SQL
          SELECT IF(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name, 0 FROM information_schema.tables
            WHERE table_schema = DATABASE()
          UNION ALL SELECT routine_type, routine_name, 0 FROM information_schema.routines WHERE routine_schema = DATABASE()
          UNION ALL SELECT 'TRIGGER', trigger_name, action_order FROM information_schema.triggers
            WHERE trigger_schema = DATABASE()
          ORDER BY 3, 2, 1
        SQL
        STORED_COLUMNS = <<~SQL
          SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = %s
            AND extra NOT REGEXP '(VIRTUAL|STORED|PERSISTENT) GENERATED'
        SQL
        # Which column of SHOW CREATE has the statement.
        STATEMENT_COLUMN = { "TABLE" => 1, "VIEW" => 1, "FUNCTION" => 2, "PROCEDURE" => 2, "TRIGGER" => 2 }.freeze
        DENIED = /access denied|command denied/i.freeze

        Definition = Struct.new(:kind, :name, :statement) do
          # The statement without the next id, which advances even in a transaction that is rolled back.
          def comparable
            statement.sub(/ AUTO_INCREMENT=\d+/, "")
          end
        end
        Contents = Struct.new(:charset, :definitions, :checksums) do
          def shape
            [charset, definitions.map(&:comparable)]
          end

          def all(*kinds)
            definitions.select { |definition| kinds.include?(definition.kind) }
          end
        end

        def create
          options = { charset: settings[:encoding], collation: settings[:collation] }.select { |_, value| value }
          connect(database: nil) { |server| server.create_database(location, options) }
        end

        def copy_to(names)
          wanted = connect { |connection| contents(connection) }
          each_at_once(names) { |name| connect { |connection| update(name, wanted, connection) } }
        rescue library.error => e
          raise DENIED =~ e.message ? Errors::Forbidden : e
        end

        def grant
          user, _, host = connect { |connection| connection.select_value("SELECT CURRENT_USER()") }.rpartition("@")
          "GRANT ALL ON `#{copy_name("%")}`.* TO '#{user}'@'#{host}'"
        end

        private

        def contents(connection)
          definitions = connection.select_rows(OBJECTS).map { |kind, name, _| definition(kind, name, connection) }
          charset = connection.select_rows("SELECT @@character_set_database, @@collation_database").first
          Contents.new(charset, definitions).tap do |found|
            tables = found.all("TABLE").map(&:name)
            sums = tables.empty? ? [] : connection.select_rows("CHECKSUM TABLE #{tables.join(", ")}")
            found.checksums = tables.zip(sums.map(&:last)).to_h
          end
        end

        def definition(kind, name, connection)
          name = identifier(name)
          statement = connection.select_rows("SHOW CREATE #{kind} #{name}").first[STATEMENT_COLUMN.fetch(kind)].to_s
          Definition.new(kind, name, statement.sub(/ DEFINER=\S+/, "").gsub("#{identifier(location)}.", ""))
        end

        def update(name, wanted, connection)
          connection.execute("SET foreign_key_checks = 0")
          # Otherwise reading the original would wait for another run's open transaction.
          connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
          found = contents(connection) if use(name, connection)
          return rebuild(name, wanted, connection) unless found&.shape == wanted.shape

          changed = wanted.checksums.keys.reject { |table| wanted.checksums[table] == found.checksums[table] }
          return if changed.empty?

          wanted.all("TRIGGER").each { |trigger| connection.execute("DROP TRIGGER #{trigger.name}") }
          fill(changed, wanted, connection)
        end

        def use(name, connection)
          connection.execute("USE #{identifier(name)}")
          true
        rescue library.error
          false
        end

        def rebuild(name, wanted, connection)
          connection.execute("DROP DATABASE IF EXISTS #{identifier(name)}")
          connection.execute("CREATE DATABASE #{identifier(name)} CHARACTER SET #{wanted.charset.join(" COLLATE ")}")
          connection.execute("USE #{identifier(name)}")
          wanted.all("TABLE", "FUNCTION", "PROCEDURE").each { |definition| connection.execute(definition.statement) }
          create_views(wanted.all("VIEW"), connection)
          fill(wanted.checksums.keys, wanted, connection)
        end

        # Creates the views in as many passes as it takes, since one view may be built on another.
        def create_views(views, connection)
          until views.empty?
            errors = views.map { |view| [view, error_of { connection.execute(view.statement) }] }.select(&:last)
            raise errors.first.last if errors.size == views.size

            views = errors.map(&:first)
          end
        end

        # Copies the tables' rows, and only then creates the triggers, which would add to the rows.
        def fill(tables, wanted, connection)
          tables.each do |table|
            name = connection.quote(table[1..-2].gsub("``", "`"))
            columns = connection.select_values(format(STORED_COLUMNS, name)).map { |one| identifier(one) }.join(", ")
            connection.execute("DELETE FROM #{table}")
            connection.execute("INSERT INTO #{table} (#{columns}) " \
                               "SELECT #{columns} FROM #{identifier(location)}.#{table}")
          end
          wanted.all("TRIGGER").each { |trigger| connection.execute(trigger.statement) }
        end

        def identifier(name)
          "`#{name.gsub("`", "``")}`"
        end
      end
    end
  end
end
