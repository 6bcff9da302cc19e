//! `--keep-boot` with the app's databases.

use super::app::{Server, passes_on_two_workers, seeded, seeded_app, sqlite, unique_name};
use crate::support::Project;

/// Has the boot run `code`, and an example print what that gave.
fn booting(project: Project, code: &str) -> Project {
    let helper = project.read("spec/rails_helper.rb");
    project
        .file(
            "spec/rails_helper.rb",
            &format!("{helper}SEEN = {code}\nFile.write('boots', '.', mode: 'a')\n"),
        )
        .file("seen_spec.rb", "require 'rails_helper'\nRSpec.describe('it') { it('sees') { print SEEN } }\n")
}

#[track_caller]
fn seen(project: &Project) -> String {
    project.run("rspec --keep-boot --jobs 2 seen_spec.rb").expect(0, "1 pass").test("sees").output()
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn a_kept_boot_serves_workers_and_follows_the_schema_of_postgresql() {
    let (server, name) = (Server::PostgreSql, unique_name());
    let project = booting(seeded(server.app(&name)), "Maker.column_names.last");
    assert_eq!(seen(&project), "name");
    passes_on_two_workers(&project, "rspec --keep-boot");
    assert_eq!(project.read("boots"), ".");
    server.sql(&name, "ALTER TABLE makers ADD city text");
    assert_eq!(seen(&project), "city");
}

#[test]
fn a_kept_boot_follows_the_rows_that_it_read_and_repeats_its_writes() {
    let code = "Widget.where(name: 'a').count.tap { |count| Widget.delete_all if count > 0 }";
    let project = booting(seeded_app().file("log/test.log", ""), code);
    assert_eq!(seen(&project), "0");
    sqlite(&project, "db/test.sqlite3", "INSERT INTO widgets (name) VALUES ('a')");
    let run = project.qa("rspec --keep-boot --jobs 2 seen_spec.rb");
    run.exits(0).says("in the database db/test.sqlite3 changed").says("writes to a database while it boots");
}
