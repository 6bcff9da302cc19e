//! Nodes that come late, leave, die, freeze or differ.

use nix::sys::signal::Signal;

use super::build::{Build, HELD, SHORT_LEASE};

const OTHER: &str = r#"RSpec.describe("Other") { it("other") { cue "other" } }"#;

#[test]
fn a_late_node_takes_what_is_left_and_one_that_is_too_late_repeats_the_verdict() {
    let build = Build::of(&[HELD, OTHER]);
    let first = build.held_node("a", "");
    let late = build.node("b", "--jobs 2");
    build.await_cue("other");
    build.cue("go-a");

    first.finish().expect(0, "3 pass");
    late.finish().expect(0, "1 pass");
    build.machine("c").run("rspec").expect(0, "").says("had ended when this node came");
    build.collector("").finish().expect(0, "4 pass");
}

#[test]
fn the_rest_of_a_killed_nodes_unit_goes_to_another_but_a_slow_test_stays() {
    let slow = r#"RSpec.describe("Slow") { it("slow") { cue "slow"; await "evicted" } }"#;
    let build = Build::of(&[HELD, slow]);
    let mut collector = build.collector("");
    let doomed = build.held_node("a", SHORT_LEASE);
    let survivor = build.node("b", "");
    build.await_cue("slow");
    doomed.signal(Signal::SIGKILL);
    // The slow test began before the lease that has now run out was last renewed.
    collector.wait_for_text("is dead or frozen");
    build.cue("evicted");
    build.cue("go-b");

    survivor.finish().expect(0, "3 pass");
    let run = collector.finish();
    assert_eq!(run.expect(0, "4 pass").notes("warning").len(), 1, "{}", run.output);
    assert_eq!([build.givers("first"), build.givers("slow")], [["a"], ["b"]]);
}

#[test]
fn a_frozen_nodes_late_failure_is_ignored() {
    let build = Build::of(&[HELD]);
    let mut frozen = build.held_node("frozen", SHORT_LEASE);
    frozen.signal(Signal::SIGSTOP);
    // Only qa is stopped, so the failure waits for it in a pipe.
    build.cue("go-frozen");
    let other = build.node("b", "");
    build.await_cue("held-b");
    frozen.signal(Signal::SIGCONT);
    frozen.wait_for_text("its late results are ignored");
    build.cue("go-b");

    frozen.finish().expect(0, "1 pass");
    other.finish().expect(0, "2 pass");
    build.collector("").finish().expect(0, "3 pass").says("is back").never_says("too late");
}

#[test]
fn a_node_that_is_told_to_stop_hands_its_unit_back_without_waiting_for_the_lease() {
    let build = Build::of(&[HELD]);
    let leaving = build.held_node("a", "--lease 3600");
    leaving.signal(Signal::SIGTERM);
    leaving.finish().expect(143, "1 pass");
    build.cue("go-b");

    build.node("b", "").finish().expect(0, "2 pass");
    build.collector("").finish().expect(0, "3 pass").says("handed back 1 unit");
}

#[test]
fn a_unit_that_kills_three_nodes_is_failed_and_the_others_still_run() {
    let killer = r#"
        RSpec.describe "Killer" do
          it("kills") { cue "kills"; cue "killing-#{NODE}"; sleep }
          it("follows") {}
        end
    "#;
    let build = Build::of(&[killer, OTHER]);
    for name in ["a", "b", "c"] {
        let node = build.node(name, SHORT_LEASE);
        build.await_cue(&format!("killing-{name}"));
        node.signal(Signal::SIGKILL);
    }

    build.machine("d").run("rspec").exits(1).says("The build failed on another node");
    let run = build.collector("").finish();
    assert_eq!(run.expect(1, "1 pass, 2 error").test("kills").class(), "QA::NodeLost");
    assert_eq!(build.givers("kills"), ["a", "b", "c"]);
}

#[test]
fn collect_gives_up_with_the_missing_tests_and_can_be_run_again() {
    let build = Build::of(&[HELD]);
    let machine = build.machine("collector");
    build.held_node("a", SHORT_LEASE).signal(Signal::SIGKILL);

    let run = machine.run("collect --archive --save-junit junit.xml");
    run.expect(1, "1 pass").says("no node is left, and the result of 2 tests is missing");
    run.says("spec/1_spec.rb[1:2]  Held second").says("spec/1_spec.rb[1:3]  Held third");
    assert!(machine.read("junit.xml").contains("<error"));

    build.cue("go-b");
    build.node("b", "").finish().expect(0, "2 pass");
    machine.run("collect --archive").expect(0, "3 pass");
    let archived = machine.qa("export last");
    assert_eq!(archived.exits(0).stdout.matches(r#""type":"test""#).count(), 3);
    machine.qa("runs --format csv").exits(0).never_says("aborted");
}

#[test]
fn nodes_that_differ_are_refused_and_so_is_an_id_that_is_used_again() {
    let own = r#"RSpec.describe("Own") { it("only on c") {} if NODE == "c" }"#;
    let build = Build::of(&[HELD, own]).file("lib/cart.rb", "PRICE = 1");
    let first = build.held_node("a", "");
    let edited = build.machine("b");
    edited.write("lib/cart.rb", "PRICE = 2");

    edited.qa("rspec").exits(64).says("its code differs in: lib/cart.rb");
    let other = build.machine("c").qa("rspec --retries 1");
    other.exits(64).says("only here: Own only on c").says("its --retries differs: 1 here, 0 in the build");
    edited.qa("collect").exits(64).says("other code than this checkout's, in: lib/cart.rb");
    build.cue("go-a");
    first.finish().expect(0, "3 pass");
    build.collector("").finish().expect(0, "3 pass").says("was refused, since it differs in: code");

    let collector = build.machine("collector");
    collector.qa("collect --suite-coderef new").exits(64).says("not new");
    edited.qa("rspec").exits(64).says("That build is over");
    collector.qa("collect").exits(64).says("an id that is new for each build");
}
