//! A replay has the processes, seeds, warm-ups and orders of its run.

use std::collections::BTreeMap;

use super::planted::plant;
use crate::support::{Project, Run};

/// The ids of each process's tests, in order.
fn processes(run: &Run) -> Vec<Vec<String>> {
    let mut processes = BTreeMap::<_, Vec<_>>::new();
    for test in run.documents.iter().filter(|document| document["type"] == "test") {
        processes.entry(test["extra"]["process"].as_u64()).or_default().push(test["extra"]["id"].to_string());
    }
    let mut processes: Vec<_> = processes.into_values().collect();
    processes.sort();
    processes
}

#[test]
fn every_process_runs_its_tests_in_their_old_order() {
    for (framework, flags) in
        [("rspec", "--squash all"), ("minitest", "--runs 3"), ("test-unit", "-- --order random")]
    {
        let project = plant(&format!("{framework} broken 1 12")).project;
        let original = project.run(&format!("{framework} --jobs 2 {flags}"));
        let replay = project.run("replay last");
        assert_eq!((processes(&replay), replay.counts()), (processes(&original), original.counts()));
        replay.output.exits(1).says("from run 2 came back").never_says("has changed");
    }
}

#[test]
fn one_tests_process_is_replayed_with_its_warm_up_and_is_no_evidence() {
    let planted = plant("minitest library 1 6");
    let project = &planted.project;
    let scores = || project.qa("score --format json").json();
    let before = scores();
    project.run("replay last --test victim").expect(1, "2 pass, 1 fail");
    assert_eq!(scores(), before);
    planted.edit("test/orders_test.rb", "!defined?(Find)", "true");
    let replay = project.qa("replay last --format json");
    replay.exits(0).says("the code has changed").says("0 of 1 failure");
    assert_eq!(replay.lines().iter().filter(|line| line.contains(r#""status":"pass""#)).count(), 8);
}

#[test]
fn what_cannot_be_found_is_explained() {
    Project::new().qa("replay last").exits(64).says("No runs are archived");
    let project = plant("minitest broken 1 6").project;
    project.qa("replay 9").exits(64).says("no run");
    project.qa("replay 1 --test nobody").exits(64).says("no test of run 1");
    project.qa("replay 1 --test case_").exits(64).says("matches 6 tests");
}
