//! SimpleCov 1, through a stand-in, and the ways in which suites call SimpleCov 0.22 themselves.

use super::app::{app, passes_on_two_workers, seeded};
use super::gems::with_stand_in;
use crate::support::{Project, Run};

pub(crate) fn suite() -> Project {
    with_stand_in(Project::fixture("gems/simplecov_1"), "simplecov_1")
}

#[track_caller]
pub(crate) fn reports_once(run: &Run, lines: &str) {
    run.says(&format!("Line coverage: {lines}")).never_says("Waited");
    assert_eq!(run.text().matches("Line coverage").count(), 1, "{}", run.output);
}

#[test]
fn version_1_is_merged_and_its_minimum_is_checked() {
    let project = suite();
    project.sh("rspec").exits(0).says("Line coverage: 5 / 5");
    for flags in ["--jobs 1", "--jobs 2", "--jobs 2 --squash all", "--jobs 2 --preload per-worker"] {
        reports_once(project.run(&format!("rspec {flags}")).expect(0, "2 pass"), "5 / 5");
    }
    reports_once(project.run("rspec --jobs 2 --filter left").expect(2, "1 pass"), "4 / 5");
}

#[test]
fn the_fork_hook_of_the_rails_profile_sees_only_the_suites_own_forks() {
    let spec = "RSpec.describe('A test') { it('forks') { Process.wait(fork { exit! }) } }";
    let project = suite().env("PROFILE", "rails").file("spec/fork_spec.rb", spec);
    reports_once(project.run("rspec --jobs 2").expect(0, "3 pass"), "5 / 5");
    assert_eq!(project.read("forks.log"), "fork\n");
}

#[test]
fn a_worker_that_takes_the_result_in_parallelize_teardown_leaves_the_report_to_the_end() {
    let project = seeded(app()).file("lib/unused.rb", "UNUSED = 1");
    let helper = format!(
        "require 'simplecov'
         SimpleCov.start {{ track_files 'lib/unused.rb'; minimum_coverage 100 }}
         {}
         ActiveSupport::TestCase.parallelize_teardown {{ SimpleCov.result }}",
        project.read("test/test_helper.rb")
    );
    let passing = helper.replace("minimum_coverage 100", "");
    project.write("test/test_helper.rb", &passing);
    passes_on_two_workers(&project, "minitest").says("Coverage report generated");
    project.write("test/test_helper.rb", &helper);
    project
        .run("minitest --jobs 2 --preload per-worker")
        .expect(2, "4 pass")
        .says("below the expected minimum");
}

#[test]
fn a_start_in_a_suite_hook_gets_a_warning() {
    let helper =
        "require 'simplecov'\nrequire 'sides'\nRSpec.configure { |c| c.before(:suite) { SimpleCov.start } }";
    let run = suite().file("spec/helper.rb", helper).run("rspec --jobs 2");
    run.expect(0, "2 pass").says("SimpleCov was started after the suite had loaded");
}
