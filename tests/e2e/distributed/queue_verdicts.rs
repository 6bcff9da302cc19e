//! A build's verdict is that of one machine, whichever node met what.

use nix::sys::signal::Signal;

use super::build::{Build, HELD, SHORT_LEASE};

const PASSING: &str = r#"RSpec.describe("Passing") { it("passes") { cue "passes" } }"#;

/// It fails on the first node, whose retry never ends, and passes on any other.
const FLAKY: &str = r#"
    RSpec.describe "Flaky" do
      it "flakes" do
        next if NODE != "a"
        sleep if File.exist?("tried")
        File.write("tried", "")
        puts ENV["REDIS_URL"]
        raise "lost a race"
      end
    end
"#;

/// Kills the first node between the attempts at `FLAKY`.
fn fail_once_and_die(build: &Build, flags: &str) {
    let node = build.node("a", &format!("{SHORT_LEASE} {flags}"));
    build.await_progress("lost a race");
    assert!(!build.progress().contains("sesame"));
    node.signal(Signal::SIGKILL);
}

#[test]
fn a_retry_on_another_node_still_shows_the_test_as_flaky() {
    let (build, flags) = (Build::of(&[FLAKY]), "--retries 1 --fail-on-flaky");
    fail_once_and_die(&build, flags);

    build.node("b", flags).finish().expect(1, "1 pass");
    let run = build.collector("").finish();
    assert_eq!(run.expect(1, "1 pass").test("flakes")["extra"]["attempts"].as_array().unwrap().len(), 1);
    run.says("lost a race").says("--fail-on-flaky");
}

#[test]
fn a_dead_node_earns_a_broken_test_no_further_attempts() {
    let build = Build::of(&[&FLAKY.replace(r#"next if NODE != "a""#, r#"cue "attempt""#)]);
    fail_once_and_die(&build, "--retries 1");

    build.node("b", "--retries 1").finish().expect(1, "1 error");
    build.collector("").finish().expect(1, "1 error");
    assert_eq!(build.givers("attempt").iter().filter(|node| *node == "b").count(), 1);
}

#[test]
fn a_quarantined_failure_is_excused_by_a_pass_on_another_node() {
    let build = Build::of(&[FLAKY]);
    let alone = build.machine("a");
    let failed =
        alone.sh("unset QA_QUEUE QA_BUILD; qa rspec --format tapj | grep '\"type\":\"test\"'").json();
    let [key, fingerprint] = ["key", "fingerprint"].map(|name| failed["extra"][name].as_str().unwrap());
    let entry = format!("version = 1\n[test.{key}]\nfingerprints = [\"{fingerprint}\"]\n");
    let build = build.file("qa-quarantine.toml", &entry);
    fail_once_and_die(&build, "");

    build.node("b", "").finish().expect(0, "1 omit");
    assert_eq!(build.collector("").finish().expect(0, "1 omit").test("flakes")["extra"]["quarantined"], true);
}

#[test]
fn a_broken_file_and_a_broken_hook_are_one_error_each_however_many_nodes_meet_them() {
    let hook = r#"RSpec.configure { |config| config.after(:suite) { raise "leak" } }"#;
    let build = Build::of(&[HELD, PASSING, "raise 'typo'"]).file("spec/hook.rb", hook);
    let first = build.held_node("a", "--require ./spec/hook.rb");
    let second = build.node("b", "--require ./spec/hook.rb");
    build.await_cue("passes");
    build.cue("go-a");

    first.finish().expect(1, "3 pass, 2 error");
    second.finish().expect(1, "1 pass, 2 error");
    build.collector("").finish().expect(1, "4 pass, 2 error");
}

#[test]
fn an_exit_hooks_status_outlives_its_node() {
    let hooked = r#"RSpec.describe("Hooked") { 4.times { |n| it("hooks #{n}") { at_exit { exit 3 } } } }"#;
    let build = Build::of(&[hooked, HELD]);
    let node = build.node("a", SHORT_LEASE);
    build.await_cue("held-a");
    node.signal(Signal::SIGKILL);
    build.cue("go-b");

    build.node("b", "").finish().exits(3);
    build.collector("").finish().expect(3, "7 pass");
}

#[test]
fn a_failing_set_up_and_an_empty_suite_are_never_green() {
    let build =
        Build::of(&[PASSING, "RSpec.configure { |config| config.before(:suite) { raise 'no database' } }"]);
    build.node("a", "").finish().exits(1);
    build.collector("").finish().expect(1, "1 error").says("no database").says("Passing passes");

    build.machine("a").run("rspec --build 43 --filter nothing").expect(4, "");
    build.collector("--build 43").finish().expect(4, "");
}

#[test]
fn a_failure_on_one_node_stops_the_others_with_fail_fast() {
    let build = Build::of(&[
        HELD,
        r#"RSpec.describe("Bad") { 2.times { |n| it("fails #{n}") { raise } } }"#,
        PASSING,
    ]);
    let first = build.held_node("a", "--fail-fast");
    build.node("b", "--fail-fast").finish().expect(1, "1 error");
    build.cue("go-a");

    first.finish().exits(1);
    build.collector("").finish().exits(1).says("Stopped early by --fail-fast");
    assert!(build.givers("passes").is_empty());
}

#[test]
fn minitest_repeats_its_rounds_and_keeps_serial_files_apart_across_nodes() {
    let serial = |name: &str| {
        format!(
            r##"
            require "minitest/autorun"
            require "./spec/cues"
            class {name} < Minitest::Test
              def test_alone
                Dir.mkdir(lock = "#{{ENV["STAGE"]}}/lock")
                await "all-joined"
                sleep 0.2
                Dir.rmdir(lock)
              end
            end
            "##
        )
    };
    let build = Build::of(&[]).file("test/a_test.rb", &serial("A")).file("test/b_test.rb", &serial("B"));
    let mut nodes = ["a", "b"].map(|name| build.machine(name).start("minitest --runs 2 --serial 'test/*'"));
    nodes.iter_mut().for_each(|node| node.wait_for_text("of build 42"));
    build.cue("all-joined");

    assert_eq!(nodes.map(|node| node.finish().status), [0, 0]);
    build.collector("").finish().expect(0, "4 pass");
}
