//! Redis goes away, and comes back with all, some or none of the build.

use super::build::{Build, HELD, SHORT_LEASE};
use crate::support::Background;

/// A node in the middle of its unit, and a collector that has seen it.
fn under_way(build: &Build, flags: &str) -> [Background; 2] {
    let (node, mut collector) = (build.held_node("a", flags), build.collector(""));
    collector.wait_for_text("has joined");
    [node, collector]
}

fn assert_lost(commands: [Background; 2], how: &str) {
    for command in commands {
        command.finish().exits(70).says("the queue of build 42 is lost").says(how);
    }
}

#[test]
fn a_restart_that_keeps_the_data_is_ridden_out() {
    let mut build = Build::of(&[HELD]);
    let [mut node, mut collector] = under_way(&build, "");
    build.redis.shut_down("save");
    build.cue("go-a");
    node.wait_for_text("does not answer");
    collector.wait_for_text("does not answer");
    build.redis.resume();

    node.finish().expect(0, "3 pass").says("Redis answers again");
    collector.finish().expect(0, "3 pass");
    assert_eq!(build.givers("held-a"), ["a"]);
}

#[test]
fn a_restart_that_loses_the_data_is_red_even_if_every_test_passes() {
    let mut build = Build::of(&[HELD]);
    let commands = under_way(&build, "");
    build.redis.shut_down("nosave");
    build.cue("go-a");
    build.redis.resume();

    assert_lost(commands, "no longer has it");
    build.machine("late").qa("collect --wait 0").exits(70).says("has no build 42");
}

#[test]
fn a_restart_from_an_older_snapshot_is_red() {
    let mut build = Build::of(&[&HELD.replace(r#"cue "first""#, r#"await "saved"; raise "forgotten""#)]);
    let mut node = build.node("a", "");
    build.redis.ask("save");
    build.cue("saved");
    // A node shows a result only once Redis has it.
    node.wait_for_text("forgotten");
    let mut collector = build.collector("");
    collector.wait_for_text("forgotten");
    build.redis.shut_down("nosave");
    build.redis.resume();

    assert_lost([node, collector], "went back to an earlier state");
}

#[test]
fn an_evicted_key_is_red() {
    let build = Build::of(&[HELD]);
    let commands = under_way(&build, "");
    build.redis.ask("del qa:{42}:log");

    assert_lost(commands, "has only a part of it");
}

#[test]
fn a_redis_that_stays_silent_is_red() {
    let build = Build::of(&[HELD]);
    let commands = under_way(&build, SHORT_LEASE);
    build.redis.ask("client pause 600000");
    build.cue("go-a");

    for command in commands {
        command.finish().exits(70).says("has not answered for 15 s");
    }
}
