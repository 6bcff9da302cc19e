//! The ways in which a project can configure its databases.

use super::app::{Server, app, databases, passes_on_two_workers, seeded, seeded_app, sqlite, unique_name};
use crate::support::Project;

#[test]
fn databases_that_the_project_numbers_keep_their_names_and_rows() {
    let entry = r#"test: { adapter: sqlite3, database: "db/test<%= ENV['TEST_ENV_NUMBER'] %>.sqlite3" }"#;
    let project = seeded(app().file("config/database.yml", entry));
    let run = passes_on_two_workers(&project, "rspec");
    run.says("reads TEST_ENV_NUMBER while it boots");
    assert_eq!(databases(&run), ["db/test.sqlite3", "db/test2.sqlite3"]);

    sqlite(&project, "db/test2.sqlite3", "UPDATE countries SET id = id + 7");
    let run = passes_on_two_workers(&project, "rspec --preload once");
    assert_eq!(databases(&run), ["db/test.sqlite3", "db/test2.sqlite3"]);
    assert_eq!(sqlite(&project, "db/test2.sqlite3", "SELECT min(id) FROM countries"), "8");
}

#[test]
#[ignore = "needs MariaDB, which script/test starts"]
fn a_numbered_database_that_is_missing_from_mariadb_is_created() {
    let name = unique_name();
    let project = seeded(Server::MariaDb.app(&format!("{name}<%= ENV['TEST_ENV_NUMBER'] %>")));
    assert_eq!(databases(&passes_on_two_workers(&project, "rspec")), [name.clone(), format!("{name}2")]);
}

#[test]
fn workers_that_boot_by_themselves_for_another_reason_still_get_copies() {
    let project = seeded_app().file("spec/support/port.rb", r#"PORT = 9000 + ENV["TEST_ENV_NUMBER"].to_i"#);
    let run = passes_on_two_workers(&project, "rspec");
    assert_eq!(databases(&run), ["1/db-test.sqlite3", "2/db-test.sqlite3"]);
}

#[test]
fn replicas_follow_and_other_peoples_databases_are_left_alone() {
    let project = seeded_app();
    for name in ["animals", "legacy", "development"] {
        sqlite(
            &project,
            &format!("db/{name}.sqlite3"),
            "PRAGMA journal_mode = wal; CREATE TABLE pets (name); INSERT INTO pets VALUES ('Rex')",
        );
    }
    project.write(
        "config/database.yml",
        "
        development: { adapter: sqlite3, database: db/development.sqlite3 }
        test:
          primary: { adapter: sqlite3, database: db/test.sqlite3 }
          animals: { adapter: sqlite3, database: db/animals.sqlite3 }
          animals_replica: { adapter: sqlite3, database: db/animals.sqlite3, replica: true }
          legacy: { adapter: sqlite3, database: db/legacy.sqlite3, database_tasks: false, timeout: 60000 }
        ",
    );
    project.write(
        "spec/support/animals.rb",
        r#"
        class Animal < ActiveRecord::Base
          self.abstract_class = true
          connects_to database: { writing: :animals, reading: :animals_replica }
        end
        class Pet < Animal; end
        class Legacy < ActiveRecord::Base
          self.table_name = "pets"
          establish_connection :legacy
        end
        "#,
    );
    let spec = r#"
        RSpec.describe "Pets", type: :model do
          self.use_transactional_tests = false
          it "are the worker's own" do
            seen = Meeting.look("pets", -> { Pet.create!(name: __FILE__) }) do
              ActiveRecord::Base.connected_to(role: :reading) { Pet.pluck(:name) }
            end
            expect(seen).to eq ["Rex", __FILE__]
            expect([Legacy.count, Legacy.connection_db_config.database]).to eq [1, "db/legacy.sqlite3"]
            copies = Dir.glob("*.sqlite3", base: File.dirname(Pet.connection_db_config.database))
            expect(copies).to contain_exactly("db-animals.sqlite3", "db-test.sqlite3")
          end
        end
        "#;
    project.write("spec/pets/a_spec.rb", spec);
    project.write("spec/pets/b_spec.rb", spec);
    project.run("rspec --jobs 2 spec/pets").expect(0, "2 pass");
}

/// Active Record with no Rails, whose helper ends with `connecting`.
pub(crate) fn library(connecting: &str) -> Project {
    let helper = format!(
        r#"
        require "logger"
        require "active_record"
        class Note < ActiveRecord::Base; end
        def connect(database)
          ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: database)
          ActiveRecord::Base.connection.create_table(:notes, force: true) {{ |t| t.string :text }}
          Note.create!(text: "seed")
        end
        {connecting}
        "#
    );
    let spec = r#"
        require "meeting"
        RSpec.describe("Notes") do
          after { Note.where(text: "mine").delete_all }
          it "are the worker's own" do
            puts "database #{Note.connection_db_config.database}"
            expect(Meeting.look("notes", -> { Note.create!(text: "mine") }) { Note.pluck(:text) }).to eq %w[seed mine]
          end
        end
        "#;
    Project::new()
        .file("lib/meeting.rb", include_str!("../../../fixtures/rails/app/lib/meeting.rb"))
        .file(".rspec", "--require helper")
        .file("spec/helper.rb", &helper)
        .file("spec/a_spec.rb", spec)
        .file("spec/b_spec.rb", spec)
}

#[test]
fn active_record_without_rails_gets_copies_of_what_the_helper_loaded() {
    library(r#"connect "notes.db""#).run("rspec --jobs 2").expect(0, "2 pass");
}

#[test]
fn a_helper_that_deletes_its_database_starts_afresh_in_each_boot() {
    let project =
        library(r#"File.delete(*Dir["notes.db"]); connect("notes.db"); Note.connection.create_table(:once)"#);
    project.run("rspec --jobs 2 --preload per-worker").expect(0, "2 pass");
}

#[test]
fn a_helper_that_numbers_its_database_is_left_to_it() {
    let run = library(r#"connect("notes#{ENV["TEST_ENV_NUMBER"]}.sqlite3")"#).run("rspec --jobs 2");
    assert_eq!(databases(run.expect(0, "2 pass")), ["notes.sqlite3", "notes2.sqlite3"]);
}

#[test]
fn a_database_that_appears_only_in_a_suite_hook_is_never_shared() {
    let project = library(r#"RSpec.configure { |c| c.before(:suite) { connect "notes.db" } }"#);
    let run = project.env("MEETING_SIZE", "1").run("rspec --jobs 2");
    run.expect(0, "2 pass");
    assert_eq!(run.tests[0]["extra"]["worker"], run.tests[1]["extra"]["worker"]);
}

#[test]
fn a_database_of_another_environment_is_not_copied() {
    let project = library(r#"connect "notes.db""#).env("MEETING_SIZE", "1").env("RACK_ENV", "development");
    project.run("rspec --jobs 2").expect(0, "2 pass").says("workers would share the database notes.db");
}
