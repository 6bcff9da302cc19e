# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # A PostgreSQL database. A copy is cloned again only if the digest of its definitions and rows differs from the
      # original's.
      class PostgreSQL < Server
        OWN_SCHEMA = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
        RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND #{OWN_SCHEMA}"
        DEFINITIONS = <<~SQL
          SELECT md5(string_agg(line, ',' ORDER BY line)) FROM (
            SELECT concat_ws(' ', n.nspname, c.relname, c.relkind, c.relrowsecurity, c.relacl, a.attname,
                             format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attcollation,
                             pg_get_expr(d.adbin, d.adrelid)) AS line
              FROM #{RELATIONS} LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
              LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
            UNION ALL SELECT pg_get_indexdef(c.oid) FROM #{RELATIONS} WHERE c.relkind = 'i'
            UNION ALL SELECT c.relname || pg_get_viewdef(c.oid) FROM #{RELATIONS} WHERE c.relkind IN ('v', 'm')
            UNION ALL SELECT conname || pg_get_constraintdef(k.oid)
              FROM pg_constraint k JOIN pg_namespace n ON n.oid = k.connamespace AND #{OWN_SCHEMA}
            UNION ALL SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
            UNION ALL SELECT concat(p.oid::regprocedure, prosrc)
              FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace AND #{OWN_SCHEMA}
            UNION ALL SELECT concat(enumtypid::regtype, enumsortorder, enumlabel) FROM pg_enum
            UNION ALL SELECT concat(tablename, policyname, cmd, roles, qual, with_check) FROM pg_policies
            UNION ALL SELECT concat(extname, extversion) FROM pg_extension
            UNION ALL SELECT n.nspname::text FROM pg_namespace n WHERE #{OWN_SCHEMA}
          ) AS lines
        SQL
        FILLED_TABLES = <<~SQL
          SELECT format('%I.%I', n.nspname, c.relname) FROM #{RELATIONS}
          WHERE c.relkind IN ('r', 'm') AND pg_relation_size(c.oid) > 0
            AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        SQL
        SEQUENCES = <<~SQL
          SELECT format('setval(%L, %s, %L)', format('%I.%I', schemaname, sequencename),
                        coalesce(last_value, start_value), last_value IS NOT NULL) FROM pg_sequences
        SQL
        # What ALTER DATABASE has set, which a clone does not inherit.
        OPTIONS = <<~SQL
          SELECT unnest(setconfig) FROM pg_db_role_setting s JOIN pg_database d ON d.oid = s.setdatabase
          WHERE datname = current_database() AND setrole = 0
        SQL
        CLIENT_VARIABLES = {
          host: "PGHOST", port: "PGPORT", user: "PGUSER", username: "PGUSER", password: "PGPASSWORD",
          sslmode: "PGSSLMODE", sslcert: "PGSSLCERT", sslkey: "PGSSLKEY", sslrootcert: "PGSSLROOTCERT"
        }.freeze
        # A copy that loses its last commits in a crash is cloned again, so no commit need wait for the disk.
        NO_DURABILITY = "synchronous_commit=off"
        TABLES_PER_QUERY = 200
        # A session that was just closed takes a moment to leave the server.
        IDLE_CHECKS = 10

        Contents = Struct.new(:digest, :options, :sequences)

        def create
          administer { |server| server.create_database(location, settings) }
        end

        def copy_to(names)
          wanted = connect { |connection| contents(connection) }
          wanted.options = [*wanted.options, NO_DURABILITY].sort if wanted.options.grep(/\Asynchronous_commit=/).empty?
          each_at_once(names) { |name| rebuild(name, wanted) unless reuse(name, wanted) }
        end

        def grant
          "ALTER ROLE #{settings[:username] || settings[:user] || ENV.fetch("USER", "the_role")} CREATEDB"
        end

        private

        def administer(&block)
          connect({ database: "postgres", schema_search_path: "public" }, &block)
        end

        def contents(connection)
          rows = connection.select_values(FILLED_TABLES).each_slice(TABLES_PER_QUERY).flat_map do |tables|
            connection.select_rows(tables.map { |table| row_digest(table, connection) }.join(" UNION ALL "))
          end
          Contents.new([connection.select_value(DEFINITIONS), rows.sort], connection.select_values(OPTIONS).sort,
                       connection.select_values(SEQUENCES))
        end

        def row_digest(table, connection)
          "SELECT #{connection.quote(table)}, sum(('x' || left(md5(ROW(t.*)::text), 15))::bit(60)::bigint)::text " \
            "FROM ONLY #{table} t HAVING count(*) > 0"
        end

        # Keeps a copy that matches, and returns whether it did. Sequences advance even in a transaction that is rolled
        # back, so they are reset rather than compared.
        def reuse(name, wanted)
          connect(database: name) do |copy|
            found = contents(copy)
            next false unless found.digest == wanted.digest && found.options == wanted.options

            (wanted.sequences - found.sequences).each_slice(TABLES_PER_QUERY) do |calls|
              copy.execute("SELECT #{calls.join(", ")}")
            end
            true
          end
        rescue library.error
          false
        end

        def rebuild(name, wanted)
          administer do |server|
            allowed = server.select_value("SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user")
            raise Errors::Forbidden unless allowed

            copy = identifier(name)
            server.execute("DROP DATABASE IF EXISTS #{copy}#{" WITH (FORCE)" if server.database_version >= 130_000}")
            restore_dump(name, server) unless clone_template(copy, server)
            wanted.options.each { |option| set_option(copy, option, server) }
          end
        end

        # Clones the database as a template. That is much faster than a dump, but only its owner may, while nobody is
        # connected.
        def clone_template(copy, server)
          idle?(server) && server.execute("CREATE DATABASE #{copy} TEMPLATE #{identifier(location)}")
        rescue library.error
          false
        end

        def idle?(server)
          users = "SELECT 1 FROM pg_stat_activity WHERE datname = #{server.quote(location)} AND usename IS NOT NULL"
          IDLE_CHECKS.times.any? { server.select_value(users).nil? || !sleep(0.02) }
        end

        def restore_dump(name, server)
          encoding, collation, ctype = server.select_rows(<<~SQL).first.map { |value| server.quote(value) }
            SELECT pg_encoding_to_char(encoding), datcollate, datctype FROM pg_database
            WHERE datname = #{server.quote(location)}
          SQL
          server.execute("CREATE DATABASE #{identifier(name)} TEMPLATE template0 " \
                         "ENCODING #{encoding} LC_COLLATE #{collation} LC_CTYPE #{ctype}")
          dump = "#{WorkerSlots.scratch}/dump-#{Thread.current.object_id}.sql"
          client(location, "pg_dump", "--no-owner", "--no-comments", "--file", dump)
          client(name, "psql", "--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file",
                 dump)
        end

        def client(database, *command)
          variables = CLIENT_VARIABLES.select { |key, _| settings[key] }.map { |key, name| [name, settings[key].to_s] }
          said = IO.popen(variables.to_h.merge("PGDATABASE" => database), command, err: %i[child out], &:read)
          raise IOError, "#{command.first} failed: #{said}" unless $?.success?
        rescue Errno::ENOENT
          raise IOError, "it is in use or has another owner, and there is no #{command.first} on PATH to copy it with"
        end

        # Sets an option on the copy. It goes through the session, which avoids quoting each kind of value in its own
        # way.
        def set_option(copy, option, server)
          key, value = option.split("=", 2)
          server.execute("SELECT set_config(#{server.quote(key)}, #{server.quote(value)}, false)")
          server.execute("ALTER DATABASE #{copy} SET #{key} FROM CURRENT")
        end

        def identifier(name)
          %("#{name.gsub('"', '""')}")
        end
      end
    end
  end
end
