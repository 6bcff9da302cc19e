//! Runs setups in turn until the test fails, or has run often enough in each.

use qa_flaky::experiment::{Bench, Halt, Setup, Step, Tally};

use super::Workbench;

/// Rounds grow to this many runs of each setup, so that the first failure comes early and boots stay few.
const LARGEST_BATCH: u32 = 64;
/// A setup in which the test gets no outcome this many times in a row is given up.
const MOST_BLANKS: u32 = 3;

#[derive(Clone, Copy)]
pub(crate) enum Quarry {
    TheFailure,
    AnyFailure,
}

pub(crate) struct Hunt {
    pub(crate) tried: Vec<(Setup, Tally)>,
    /// The setup in which it failed, with that trial's seed, and whether other trials ran at the same time.
    pub(crate) catch: Option<(Setup, bool)>,
}

impl Hunt {
    /// Each setup comes with the runs that it is to get.
    pub(crate) fn run(bench: &mut Workbench, setups: &[(Setup, u32)], jobs: u32, quarry: Quarry) -> Self {
        let is_caught: fn(Tally) -> bool = match quarry {
            Quarry::TheFailure => |tally| tally.reproduced > 0,
            Quarry::AnyFailure => |tally| tally.failures() > 0,
        };
        let tried = setups.iter().map(|(setup, _)| (setup.clone(), Tally::default())).collect();
        let (mut hunt, mut blanks, mut batch) = (Self { tried, catch: None }, vec![0; setups.len()], 1);
        loop {
            let is_due =
                |&index: &usize| hunt.tried[index].1.runs() < setups[index].1 && blanks[index] < MOST_BLANKS;
            let due: Vec<usize> = (0..setups.len()).filter(is_due).collect();
            if due.is_empty() {
                return hunt;
            }
            for index in due {
                let (setup, total) = &mut hunt.tried[index];
                let runs = batch.min(setups[index].1 - total.runs());
                bench.announce(Step::Trying(setup));
                let trials = trials(setup, runs);
                let tallies = match bench.run_until(&trials, jobs, is_caught) {
                    Ok(tallies) => tallies,
                    Err(Halt::Unavailable) => Vec::new(),
                    Err(Halt::Over) => return hunt,
                };
                tallies.iter().for_each(|&tally| *total += tally);
                blanks[index] =
                    if tallies.iter().any(|tally| tally.runs() > 0) { 0 } else { blanks[index] + 1 };
                if let Some(caught) = tallies.iter().position(|&tally| is_caught(tally)) {
                    hunt.catch = Some((trials[caught].clone(), jobs > 1 && trials.len() > 1));
                    return hunt;
                }
            }
            batch = (batch * 2).min(LARGEST_BATCH);
        }
    }

    pub(crate) fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.tried.iter().for_each(|&(_, tally)| total += tally);
        total
    }
}

fn trials(setup: &Setup, runs: u32) -> Vec<Setup> {
    let seeded = || setup.with_seed(setup.seed.or_else(|| Some(fastrand::u64(..0xFFFF))));
    match setup {
        Setup { fresh_boot: true, .. } => vec![seeded()],
        Setup { beside, .. } if !beside.is_empty() => vec![Setup { repeats: runs - 1, ..seeded() }],
        _ => (0..runs).map(|_| Setup { repeats: 0, ..seeded() }).collect(),
    }
}
