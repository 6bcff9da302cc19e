//! DatabaseCleaner 2's strategies for a named database clean the worker's copy of it.

use super::app::sqlite;
use super::gems::with_stand_in;
use crate::support::Project;

fn suite(ending: &str) -> Project {
    let helper = format!(
        r#"
        require "logger"
        require "active_record"
        require "database_cleaner/active_record/base"
        require "meeting"
        entries = %w[primary queue].to_h {{ |name| [name, {{ "adapter" => "sqlite3", "database" => name + ".db" }}] }}
        ActiveRecord::Base.configurations = {{ "test" => entries }}
        ActiveRecord::Base.establish_connection(:primary)
        class Job < ActiveRecord::Base
          establish_connection :queue
        end
        Job.connection.create_table(:jobs, force: true)
        CLEANER = DatabaseCleaner::ActiveRecord::Base.new("queue")
        {ending}
        "#
    );
    let spec = r#"
        RSpec.describe("Jobs") do
          it "are cleaned" do
            before = Meeting.look("jobs", -> { Job.create! }) { Job.count }
            CLEANER.clean
            expect([before, Job.count]).to eq [Integer(ENV.fetch("ROWS")), 0]
          end
        end
        "#;
    with_stand_in(Project::new(), "database_cleaner_2")
        .env("RAILS_ENV", "test")
        .file("lib/meeting.rb", include_str!("../../../fixtures/rails/app/lib/meeting.rb"))
        .file(".rspec", "--require helper")
        .file("spec/helper.rb", &helper)
        .file("spec/a_spec.rb", spec)
        .file("spec/b_spec.rb", spec)
}

#[test]
fn a_named_database_is_found_under_its_copys_name() {
    suite("").env("ROWS", "1").run("rspec --jobs 2").expect(0, "2 pass");
}

#[test]
fn a_strategy_that_cleaned_in_the_boot_leaves_the_suites_own_database_alone() {
    let project = suite("CLEANER.clean; Job.create!").env("ROWS", "2");
    project.run("rspec --jobs 2").expect(0, "2 pass");
    assert_eq!(sqlite(&project, "queue.db", "SELECT count(*) FROM jobs"), "1");
}
