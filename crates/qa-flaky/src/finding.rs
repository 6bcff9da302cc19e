//! What is known of one flaky or broken test, and how urgent it is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::history::{FailedAttempt, History};
use crate::numbers::{FingerprintNumber, TestNumber};
use crate::statistics::Rate;

/// How many of its last outcomes a finding keeps.
const RECENT: usize = 60;
/// The number of days after which a failure weighs half as much.
const HALF_LIFE: f64 = 3.0;
/// The weight of a run that a retry saved, against 1 for a run that was spoiled.
const SAVED: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub test: TestNumber,
    pub verdict: Classification,
    /// The failure rate, without incidents. For a flaky test it also leaves out the real failures.
    pub rate: Rate,
    /// The failures of a flaky test that match none of its flaky ones.
    pub real_failures: u32,
    /// The failures in `rate` by fingerprint, the commonest first.
    pub buckets: Vec<Bucket>,
    /// The number of runs in which one of the failures in `rate` was the test's final result.
    pub spoiled: u32,
    /// How many times in a row the test has now failed.
    pub streak: u32,
    pub priority: f64,
    /// The test's last outcomes, oldest first.
    pub recent: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Classification {
    Flaky,
    /// The test fails now, and never both passed and failed on the same code.
    Broken,
    /// A known flake, whose present streak is implausible at the rate that it had before.
    BrokenFlake {
        before: Rate,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bucket {
    pub cause: FingerprintNumber,
    /// The failures with this fingerprint, oldest first. There is at least one.
    pub occurrences: Vec<Occurrence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// An index into the history's runs.
    pub run: usize,
    pub seq: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Passed,
    Failed(FailedAttempt, FailureKind),
}

/// The classification of one failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The test also passed on the same code, or it failed in the same way where it did.
    Flaky,
    Real,
    Incident,
}

pub(crate) struct MarkInRun {
    pub(crate) run: usize,
    pub(crate) mark: Mark,
}

impl MarkInRun {
    /// Returns the kind of failure, or `None` for a pass.
    pub(crate) fn kind(&self) -> Option<FailureKind> {
        match self.mark {
            Mark::Passed => None,
            Mark::Failed(_, kind) => Some(kind),
        }
    }
}

impl Finding {
    pub(crate) fn new(
        history: &History,
        test: TestNumber,
        verdict: Classification,
        outcomes: &[MarkInRun],
        streak: &[usize],
    ) -> Self {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        let mut spoiled_by_run = BTreeMap::<usize, bool>::new();
        let (mut rate, mut real_failures) = (Rate::default(), 0);
        for &MarkInRun { run, mark } in outcomes {
            match mark {
                Mark::Passed => rate.runs += 1,
                Mark::Failed(_, FailureKind::Incident) => {}
                Mark::Failed(_, FailureKind::Real) if verdict == Classification::Flaky => real_failures += 1,
                Mark::Failed(failure, _) => {
                    rate = Rate { failures: rate.failures + 1, runs: rate.runs + 1 };
                    by_cause.entry(failure.cause).or_default().push(Occurrence { run, seq: failure.seq });
                    *spoiled_by_run.entry(run).or_default() |= !failure.retried;
                }
            }
        }
        let buckets = by_cause.into_iter().map(|(cause, occurrences)| Bucket { cause, occurrences });
        let buckets = buckets.sorted_by_key(|bucket| Reverse(bucket.occurrences.len())).collect();
        Self {
            test,
            verdict,
            rate,
            real_failures,
            buckets,
            spoiled: spoiled_by_run.values().filter(|&&spoiled| spoiled).count() as u32,
            streak: streak.len() as u32,
            priority: priority(history, &spoiled_by_run, rate),
            recent: outcomes[outcomes.len().saturating_sub(RECENT)..]
                .iter()
                .map(|outcome| outcome.mark)
                .collect(),
        }
    }

    /// Returns every failure in the finding's buckets.
    pub fn occurrences(&self) -> impl Iterator<Item = Occurrence> {
        self.buckets.iter().flat_map(|bucket| &bucket.occurrences).copied()
    }
}

/// Returns a test's priority: its recent spoiled runs, raised by up to double if it surely fails often.
fn priority(history: &History, spoiled_by_run: &BTreeMap<usize, bool>, rate: Rate) -> f64 {
    let Some(newest) = history.runs.last() else { return 0.0 };
    let harm = spoiled_by_run.iter().map(|(&run, &spoiled)| {
        let days = newest.start.duration_since(history.runs[run].start).as_secs_f64() / 86_400.0;
        (if spoiled { 1.0 } else { SAVED }) * 0.5_f64.powf(days / HALF_LIFE)
    });
    harm.sum::<f64>() * (1.0 + rate.interval().0)
}
