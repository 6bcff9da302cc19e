//! Sequel's databases, with DatabaseCleaner, on SQLite and on real servers.

use super::app::{Server, databases, passes_on_two_workers, sqlite, unique_name};
use crate::support::{Project, Run};

/// The suite in `fixtures/gems/sequel`, whose helper ends with `ending`.
fn suite(ending: &str) -> Project {
    let project = Project::fixture("gems/sequel")
        .file("lib/meeting.rb", include_str!("../../../fixtures/rails/app/lib/meeting.rb"));
    project.write("spec/helper.rb", &format!("{}{ending}", project.read("spec/helper.rb")));
    project
}

#[track_caller]
fn passes_on_one_worker(project: Project, flags: &str) -> Run {
    let run = project.env("MEETING_SIZE", "1").run(&format!("rspec --jobs 2 {flags}"));
    run.expect(0, "4 pass");
    assert!(run.tests.iter().all(|test| test["extra"]["worker"] == run.tests[0]["extra"]["worker"]));
    run
}

#[test]
fn each_worker_has_a_copy_of_a_frozen_sqlite_database() {
    let project = suite("DB.freeze");
    for flags in ["", "--squash file", "--preload per-worker"] {
        let run = passes_on_two_workers(&project, &format!("rspec {flags}"));
        assert_eq!(databases(&run), ["1/notes.db", "2/notes.db"], "{flags}");
    }
    assert_eq!(sqlite(&project, "notes.db", "SELECT text FROM seeds"), "seed");
}

#[test]
fn a_database_that_sequel_does_not_list_is_copied_too() {
    passes_on_two_workers(&suite("").env("UNLISTED", "1"), "rspec");
}

#[test]
fn a_lone_worker_finds_the_suites_own_file_from_another_folder() {
    let project = suite("RSpec.configure { |c| c.around { |one| Dir.chdir('spec') { one.run } } }");
    let project = project.env("MEETING_SIZE", "1");
    let run = project.run("rspec --jobs 1 --squash file");
    assert_eq!(databases(run.expect(0, "4 pass")), ["notes.db", "notes.db"]);
}

fn copies_are_made_and_refreshed(server: Server, administration: &str) {
    let name = unique_name();
    server.sql(administration, &format!("CREATE DATABASE {name}"));
    let project = suite("").env("URL", server.url(None, &name));
    let run = passes_on_two_workers(&project, "rspec");
    assert_eq!(databases(&run), [format!("{name}_qa1"), format!("{name}_qa2")]);

    server.sql(&format!("{name}_qa1"), "INSERT INTO notes (text) VALUES ('left behind')");
    passes_on_two_workers(&project, "rspec --squash file");
    passes_on_two_workers(&project.env("SEED", "other"), "rspec");
    assert_eq!(server.sql(&format!("{name}_qa2"), "SELECT text FROM seeds"), "other");
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn postgresql_copies_are_made_and_refreshed() {
    copies_are_made_and_refreshed(Server::PostgreSql, "postgres");
}

#[test]
#[ignore = "needs MariaDB, which script/test starts"]
fn mariadb_copies_are_made_and_refreshed() {
    copies_are_made_and_refreshed(Server::MariaDb, "mysql");
}

fn a_user_who_may_not_create_databases_gets_one_job(server: Server, set_up: &str, administration: &str) {
    let name = unique_name();
    for statement in set_up.replace("NAME", &name).split(';') {
        server.sql(administration, statement);
    }
    let run = passes_on_one_worker(suite("").env("URL", server.url(Some(&name), &name)), "");
    run.says("may not create databases").says("Have an administrator run");
    assert_eq!(databases(&run), [name.clone(), name]);
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn a_postgresql_role_that_may_not_create_databases_gets_one_job() {
    let set_up = "CREATE ROLE NAME LOGIN; CREATE DATABASE NAME OWNER NAME";
    a_user_who_may_not_create_databases_gets_one_job(Server::PostgreSql, set_up, "postgres");
}

#[test]
#[ignore = "needs MariaDB, which script/test starts"]
fn a_mariadb_user_who_may_not_create_databases_gets_one_job() {
    let set_up = "CREATE USER NAME@localhost; CREATE DATABASE NAME; GRANT ALL ON NAME.* TO NAME@localhost";
    a_user_who_may_not_create_databases_gets_one_job(Server::MariaDb, set_up, "mysql");
}

#[test]
fn a_database_that_is_not_copied_is_not_shared() {
    let shared = "workers would share the database notes.db";
    passes_on_one_worker(suite(""), "--databases=false").says(shared);
    passes_on_one_worker(suite("").env("RACK_ENV", "development"), "").says(shared);
}

#[test]
fn a_database_that_the_project_numbers_keeps_its_name() {
    let project = suite("");
    let numbered = r#""sqlite://notes#{ENV["TEST_ENV_NUMBER"]}.db""#;
    project
        .write("spec/helper.rb", &project.read("spec/helper.rb").replace(r#""sqlite://notes.db""#, numbered));
    assert_eq!(databases(&passes_on_two_workers(&project, "rspec")), ["notes.db", "notes2.db"]);
}

#[test]
fn an_in_memory_database_is_built_by_each_worker() {
    passes_on_two_workers(&suite("").env("URL", "sqlite:/"), "rspec").says("holds an in-memory database");
}

#[test]
fn an_open_transaction_is_kept() {
    let project = suite(
        "Note.use_transactions = false; DB.run('BEGIN'); DB[:seeds].update(text: 'uncommitted'); ENV['SEED'] = 'uncommitted'",
    );
    let helper = project.read("spec/helper.rb").replace("cleaner.clean", "DB[:notes].delete");
    project.write("spec/helper.rb", &helper);
    passes_on_two_workers(&project, "rspec").says("keeps a database transaction open");
}

#[test]
fn what_the_helper_set_up_in_its_connection_is_kept() {
    let ending = "DB.run('CREATE TEMPORARY VIEW texts AS SELECT text FROM seeds')
                  RSpec.configure { |config| config.before { expect(DB[:texts].count).to eq 1 } }";
    passes_on_two_workers(&suite(ending), "rspec").says("outside `after_connect`");
    passes_on_two_workers(&suite(""), "rspec").never_says("boots by itself");
}
