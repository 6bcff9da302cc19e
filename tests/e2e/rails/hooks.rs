//! The hooks of `require "qa"`.

use crate::support::{Project, Ruby, repository};

fn hooked(ruby: &Ruby) -> Project {
    let helper = r#"
        require "qa"
        def log(text) File.write("hooks.log", text + "\n", mode: "a") end
        QA.before_run { log "before_run" }
        QA.before_fork { log "before_fork" }
        QA.after_fork { |number| log "after_fork #{number}" }
        QA.after_run { log "after_run" }
        "#;
    let spec = r#"
        RSpec.describe("A") { it("runs") { sleep 0.01 until File.read("hooks.log").scan("after_fork").size == 2 } }
        "#;
    let project = Project::new().on(ruby).file(".rspec", "--require helper").file("spec/helper.rb", helper);
    project.file("spec/a_spec.rb", spec).file("spec/b_spec.rb", spec)
}

#[track_caller]
fn assert_called(project: &Project, flags: &str, between: &[&str]) {
    project.run(&format!("rspec --jobs 2 {flags}")).expect(0, "2 pass").never_says("warning");
    let log = project.read("hooks.log");
    let mut lines: Vec<_> = log.lines().collect();
    assert_eq!((lines.remove(0), lines.pop()), ("before_run", Some("after_run")));
    lines.sort_unstable();
    assert_eq!(lines, between);
}

test_on_every_ruby!(each_is_called_as_often_as_it_says);
fn each_is_called_as_often_as_it_says(ruby: &Ruby) {
    assert_called(&hooked(ruby), "", &["after_fork 1", "after_fork 2", "before_fork"]);
}

#[test]
fn before_fork_is_called_in_each_worker_that_boots_by_itself() {
    let twice = ["after_fork 1", "after_fork 2", "before_fork", "before_fork"];
    assert_called(&hooked(&Ruby::System), "--preload per-worker", &twice);
}

#[test]
fn none_is_called_by_a_listing_or_by_the_native_runner() {
    let project = hooked(&Ruby::System);
    project.qa("rspec --list").exits(0);
    project
        .sh(&format!("rspec --dry-run -I {}/ruby/lib", repository().display()))
        .exits(0)
        .says("2 examples");
    assert!(!project.exists("hooks.log"));
}

#[test]
fn one_that_raises_fails_the_run() {
    for hook in ["before_run", "before_fork", "after_fork", "after_run"] {
        let spec = format!(
            r#"require "qa"; QA.{hook} {{ raise "no Redis" }}; RSpec.describe("A") {{ it("runs") {{}} }}"#
        );
        Project::new().file("spec/a_spec.rb", &spec).run("rspec").exits(1).says("no Redis");
    }
}

#[test]
fn a_projects_own_qa_is_undisturbed() {
    let spec = r#"require "qa"; RSpec.describe(QA) { it("is ours") { expect(QA.new.ours).to be true } }"#;
    let project = Project::new().file("lib/qa.rb", "class QA; def ours; true; end; end");
    project.file("spec/a_spec.rb", spec).run("rspec").expect(0, "1 pass");
}
