//! Rails' `parallelize` and `PARALLEL_WORKERS` decide the number of workers, and its threads stay.

use crate::support::{Project, Run};

/// Three test files whose helper ends with `setting`.
fn suite(setting: &str) -> Project {
    let helper = format!(
        "require 'active_support'\nrequire 'active_support/test_case'\nrequire 'minitest/autorun'\n\
         ActiveSupport::TestCase.{setting}"
    );
    ["A", "B", "C"].iter().fold(Project::new().file("test/test_helper.rb", &helper), |project, name| {
        let test = format!(
            "require 'test_helper'\nclass {name}Test < ActiveSupport::TestCase\ntest('it') {{ pass }}\nend"
        );
        project.file(&format!("test/{}_test.rb", name.to_lowercase()), &test)
    })
}

#[track_caller]
fn jobs(run: &Run) -> u64 {
    run.expect(0, "3 pass").suite()["extra"]["jobs"].as_u64().unwrap()
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_call() {
    let project = suite("parallelize(workers: 1)");
    let run = project.run("minitest");
    run.says("parallelize(workers: 1) (test/test_helper.rb:4) asks for one worker. `--jobs N` overrides it.");
    assert_eq!(jobs(&run), 1);

    let project = project.env("PARALLEL_WORKERS", "3");
    let run = project.run("minitest");
    run.says("PARALLEL_WORKERS asks for 3 workers");
    assert_eq!(jobs(&run), 3);

    let run = project.run("minitest --jobs 2");
    run.never_says("asks for");
    assert_eq!(jobs(&run), 2);
}

#[test]
fn a_helper_that_reads_the_variable_finds_only_the_users_value() {
    assert_eq!(
        jobs(&suite("parallelize(workers: ENV.fetch('PARALLEL_WORKERS', 3).to_i)").run("minitest")),
        3
    );
}

#[test]
fn threads_are_kept() {
    // Rails 7 and later start no threads for a few tests, unless the variable is set.
    let project = suite("parallelize(with: :threads)").env("PARALLEL_WORKERS", "2").file(
        "test/meeting_test.rb",
        r#"
        require "test_helper"
        class MeetingTest < ActiveSupport::TestCase
          LEFT, RIGHT = Queue.new, Queue.new
          test("left") { LEFT << 1; assert_equal 2, RIGHT.pop }
          test("right") { RIGHT << 2; assert_equal 1, LEFT.pop }
        end
        "#,
    );
    project.run(&format!("minitest {}", project.timeout_flag())).expect(0, "5 pass");
}
