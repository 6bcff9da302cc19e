//! Random sequences of edits, renames, commits, interrupts and runs, held against a plain model of which tests fail.
//! No run may leave out a test that it should have selected, nor be green while such a test fails.
//!
//! `MODEL_SEEDS=1..40` chooses other sequences, and `MODEL_BINARY=PATH` tries another build of qa.

mod selection;
mod suite;
mod world;

use std::env;
use std::ops::Range;

use self::suite::Framework;
use self::world::World;

/// How many runs of qa one sequence has.
const RUNS: usize = 14;

fn seeds() -> Range<u64> {
    let Ok(range) = env::var("MODEL_SEEDS") else { return 1..3 };
    let (first, end) = range.split_once("..").expect("MODEL_SEEDS is a range such as 1..40");
    first.parse().unwrap()..end.parse().unwrap()
}

fn check_sequences(framework: Framework) {
    let faults: Vec<String> = seeds()
        .filter_map(|seed| {
            let mut world = World::new(framework, seed);
            let fault = (0..RUNS).find_map(|_| world.edit_and_run().err())?;
            Some(format!("seed {seed}: {fault}\n{}", world.log.join("\n")))
        })
        .collect();
    assert!(
        faults.is_empty(),
        "{} of {} sequences went wrong\n\n{}",
        faults.len(),
        seeds().count(),
        faults.join("\n\n")
    );
}

#[test]
fn no_rspec_run_loses_a_failing_test() {
    check_sequences(Framework::RSpec);
}

#[test]
fn no_minitest_run_loses_a_failing_test() {
    check_sequences(Framework::Minitest);
}
