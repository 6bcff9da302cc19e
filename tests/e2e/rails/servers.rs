//! The app on PostgreSQL and MariaDB.

use super::app::{Server, app, databases, passes_on_two_workers, rails, seeded, unique_name};

const VIEW: &str = "CREATE VIEW names AS SELECT name FROM countries";

/// `identity` is a query whose answer changes when a copy is made anew, and `extras` has a trigger and a view.
fn copies_are_made_reused_and_refreshed(server: Server, identity: &str, extras: &str) {
    let name = unique_name();
    let (project, copy) = (seeded(server.app(&name)), format!("{name}_qa2"));
    server.sql(&name, extras);
    let run = passes_on_two_workers(&project, "rspec");
    assert_eq!(databases(&run), [format!("{name}_qa1"), copy.clone()]);
    assert_eq!(server.sql(&copy, "SELECT count(*) FROM names"), "2");

    if let Server::PostgreSql = server {
        assert_eq!([&name, &copy].map(|one| server.sql(one, "SELECT count(*) FROM pg_settings WHERE name = 'synchronous_commit' AND source = 'database'")), ["0", "1"]);
    }

    let made = server.sql(&copy, identity);
    passes_on_two_workers(&project, "rspec --squash all");
    assert_eq!(server.sql(&copy, identity), made);

    server.sql(&name, "UPDATE countries SET name = 'Chad' WHERE name = 'Peru'");
    server.sql(&format!("{name}_qa1"), "INSERT INTO widgets (name) VALUES ('left behind')");
    let project = project.env("COUNTRIES", "Iceland Chad");
    passes_on_two_workers(&project, "rspec");

    server.sql(&name, "ALTER TABLE makers ADD city text");
    passes_on_two_workers(&project, "minitest");
    assert_ne!(server.sql(&copy, identity), made);
    let triggered = "INSERT INTO makers (name) VALUES ('x'); SELECT count(*) FROM makers WHERE name = 'x!'";
    server.sql(&copy, "SELECT city FROM makers");
    assert_eq!(server.sql(&copy, triggered), "1");
    assert_eq!(server.sql(&name, "SELECT count(*) FROM makers"), "0");
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn postgresql_copies_are_made_reused_and_refreshed() {
    let extras = format!(
        "{VIEW}; CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS \
         $$ BEGIN IF NEW.name = 'x' THEN NEW.name = 'x!'; END IF; RETURN NEW; END $$; \
         CREATE TRIGGER shout BEFORE INSERT ON makers FOR EACH ROW EXECUTE FUNCTION shout()"
    );
    let identity = "SELECT oid FROM pg_database WHERE datname = current_database()";
    copies_are_made_reused_and_refreshed(Server::PostgreSql, identity, &extras);
}

#[test]
#[ignore = "needs MariaDB, which script/test starts"]
fn mariadb_copies_are_made_reused_and_refreshed() {
    let extras = format!(
        "{VIEW}; CREATE VIEW a_view AS SELECT * FROM names; ALTER TABLE countries ADD size int AS (length(name)); \
         CREATE TRIGGER shout BEFORE INSERT ON makers FOR EACH ROW SET NEW.name = IF(NEW.name = 'x', 'x!', NEW.name)"
    );
    let identity = "SELECT table_id FROM information_schema.innodb_sys_tables WHERE name = concat(database(), '/countries')";
    copies_are_made_reused_and_refreshed(Server::MariaDb, identity, &extras);
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn a_missing_postgresql_database_is_built_from_structure_sql_and_found_by_database_url() {
    let (server, dumped) = (Server::PostgreSql, unique_name());
    let project = app().file("config/database.yml", "test: { adapter: postgresql }");
    let project = project.env("DATABASE_URL", server.url(None, &dumped));
    rails(&project, "db:create db:schema:load db:seed");
    let dump = format!("pg_dump --no-owner --inserts {} >db/structure.sql", server.url(None, &dumped));
    project.sh(&format!("{dump} && rm db/schema.rb")).exits(0);

    // So long that the server would cut a suffix off.
    let name = format!("{:x<63}", unique_name());
    let run = passes_on_two_workers(&project.env("DATABASE_URL", server.url(None, &name)), "rspec");
    let used = databases(&run);
    assert!(used[0].ends_with("_qa1") && used[1].ends_with("_qa2"), "{used:?}");
    assert_eq!(server.sql(&name, "SELECT count(*) FROM countries"), "2");
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn postgresql_is_copied_with_its_settings_while_someone_else_is_connected() {
    let (server, name) = (Server::PostgreSql, unique_name());
    let project = seeded(server.app(&name));
    server.sql(&name, &format!("ALTER DATABASE {name} SET search_path = public, \"odd one\""));
    let console = ["-X", &server.url(None, &name), "-c", "SELECT 'connected'", "-c", "SELECT pg_sleep(600)"];
    let mut console = project.spawn(project.command("psql").args(console));
    console.wait_for_text("connected");

    passes_on_two_workers(&project, "rspec");
    assert_eq!(server.sql(&format!("{name}_qa2"), "SHOW search_path"), "public, \"odd one\"");
}
