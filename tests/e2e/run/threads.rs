//! The tests of `parallelize_me!` classes run on threads at the same time, and each still has its own result.

use crate::support::{Project, Ruby};

fn meeting(ruby: &Ruby) -> Project {
    // On one core, Minitest 6 has no executor of its own.
    Project::fixture("run/threads").on(ruby).env("MT_CPU", "2")
}

test_on_every_ruby!(tests_overlap_on_as_many_threads_as_the_suites_executor_has);
fn tests_overlap_on_as_many_threads_as_the_suites_executor_has(ruby: &Ruby) {
    let project = meeting(ruby);
    for mode in ["file", "all"] {
        let run = project.run(&format!("minitest --jobs 2 --squash {mode} {}", project.timeout_flag()));
        run.expect(1, "2 pass, 1 fail");
        assert_eq!(run.test("test_bob").message(), "bob fails");
        for name in ["ann", "bob", "cat"] {
            assert_eq!(
                run.test(&format!("test_{name}")).output(),
                format!("{name} arrives\n{name} leaves\n")
            );
        }
    }
}

#[test]
fn a_crash_is_charged_to_every_test_in_flight() {
    let run = meeting(&Ruby::System).env("TROUBLE", "crash").run("minitest");
    run.expect(1, "3 error").says("several tests ran on its threads");
    assert!(run.tests.iter().all(|test| test.class() == "QA::Exit"));
    assert_eq!(run.test("test_ann").output(), "ann arrives\n");
}

#[test]
fn a_timeout_is_charged_to_the_test_that_hangs_with_its_own_backtrace() {
    let project = meeting(&Ruby::System).env("TROUBLE", "hang");
    let run = project.run(&format!("minitest {}", project.timeout_flag()));
    run.expect(1, "1 pass, 1 fail, 1 error");
    let hung = run.test("test_ann");
    assert_eq!(hung.class(), "QA::Timeout");
    assert!(hung.text("/exception/source").contains("sleep if"), "{hung:?}");
}

#[test]
fn fail_fast_starts_no_more_tests_on_the_threads() {
    let project = Project::new().env("MT_CPU", "1").file(
        "test/many_test.rb",
        r#"
        require "minitest/autorun"
        class ManyTest < Minitest::Test
          parallelize_me!
          9.times { |number| define_method("test_#{number}") { flunk } }
        end
        "#,
    );
    project.run("minitest --fail-fast").expect(1, "1 fail");
}
