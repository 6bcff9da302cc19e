//! Two runs in one checkout, as from a watcher and an editor.

use nix::sys::signal::Signal;

use super::app::{Server, databases, passes_on_two_workers, seeded, seeded_app, unique_name};
use super::configurations::library;
use crate::support::{Background, Project};

/// Commits a row, and waits for the file `go` before it looks at what has become of its database.
const WAITING_SPEC: &str = r#"
    RSpec.describe "The first run" do
      self.use_transactional_tests = false if respond_to?(:use_transactional_tests=)
      it "is undisturbed" do
        model = defined?(Note) ? Note : Widget
        row = model.create!
        File.write("waiting#{ENV["QA_WORKER"]}", "yes")
        sleep 0.02 until File.exist?("go")
        expect(model.last).to eq row
      end
    end
    "#;

fn start_waiting(project: &Project, workers: u32) -> Background {
    for worker in 1..=workers {
        project.write(&format!("waiting/{worker}_spec.rb"), WAITING_SPEC);
    }
    let mut first = project.start(&format!("rspec --jobs {workers} waiting"));
    for worker in 1..=workers {
        first.wait_for_file(&format!("waiting{worker}"));
    }
    first
}

fn release(project: &Project, first: Background, counts: &str) {
    project.write("go", "");
    first.finish().expect(0, counts);
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn a_second_run_takes_the_next_numbers_and_clean_postgresql_databases() {
    let name = unique_name();
    let project = seeded(Server::PostgreSql.app(&name));
    let first = start_waiting(&project, 2);
    let second = passes_on_two_workers(&project, "rspec");
    assert_eq!(databases(&second), [format!("{name}_qa3"), format!("{name}_qa4")]);
    release(&project, first, "2 pass");
}

#[test]
fn a_second_run_reloads_a_changed_schema_only_in_its_own_copy() {
    let project = seeded_app();
    let first = start_waiting(&project, 1);
    passes_on_two_workers(&project, "rspec");

    let schema = project.read("db/schema.rb").replace("makers widgets", "makers widgets gadgets");
    project.write("db/schema.rb", &schema);
    let project = project.env("COUNTRIES", "");
    passes_on_two_workers(&project, "rspec");
    release(&project, first, "1 pass");
}

#[test]
fn a_second_runs_helper_does_not_empty_the_first_runs_database() {
    let project = library(r#"connect "notes.db""#);
    let first = start_waiting(&project, 1);
    project.run("rspec --jobs 2").expect(0, "2 pass");
    release(&project, first, "1 pass");
}

#[test]
fn a_second_run_has_a_first_process_and_a_killed_run_holds_no_number() {
    let spec = r#"RSpec.describe("A") { it("runs") { print ENV["TEST_ENV_NUMBER"], ParallelTests.first_process? } }"#;
    let project = Project::new()
        .file("spec/a_spec.rb", spec)
        .file("hang_spec.rb", r#"RSpec.describe("A") { it("hangs") { File.write("up", "yes"); sleep } }"#);
    let printed = || project.run("rspec").expect(0, "1 pass").tests[0].output();
    let mut first = project.start("rspec hang_spec.rb");
    first.wait_for_file("up");
    assert_eq!(printed(), "2true");
    first.signal(Signal::SIGKILL);
    first.wait();
    assert_eq!(printed(), "true");
}
