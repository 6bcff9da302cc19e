//! Scores every failing test by how recently and how often it failed, whatever the code was.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::history::{FailedAttempt, History, Run};
use crate::numbers::TestNumber;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// How many runs were scored, which is what a failure in the newest is worth.
    pub runs: usize,
    /// The tests that failed, the highest score first.
    pub tests: Vec<Score>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub test: TestNumber,
    pub score: u64,
    pub trend: Trend,
    /// The test's outcome in each run, newest first.
    pub outcomes: Vec<RunOutcome>,
}

/// How a test fared in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOutcome {
    Passed,
    Failed,
    PassedOnRetry,
    /// The test was skipped, or not run.
    Absent,
}

impl RunOutcome {
    pub fn scores(self) -> bool {
        matches!(self, Self::Failed | Self::PassedOnRetry)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// The test has failed ever since it first did.
    Failing,
    Flaky,
    /// The test failed for a while, and has passed ever since.
    Recovered,
}

/// Scores the `last` runs. Each repetition of `--runs` counts as one.
pub fn score(history: &History, last: usize) -> Scores {
    let newest_first =
        history.runs.iter().rev().flat_map(|run| run.rounds.iter().rev().map(move |round| (run, round)));
    let (runs, rounds): (Vec<_>, Vec<_>) = newest_first.take(last).unzip();
    let mut by_test = BTreeMap::new();
    for (age, round) in rounds.iter().enumerate() {
        for &FailedAttempt { test, .. } in &round.failures {
            let outcomes: &mut Vec<_> = by_test.entry(test).or_insert_with(|| {
                let passed = rounds.iter().map(|round| round.passed.contains(test));
                passed.map(|passed| if passed { RunOutcome::Passed } else { RunOutcome::Absent }).collect()
            });
            outcomes[age] =
                if round.passed.contains(test) { RunOutcome::PassedOnRetry } else { RunOutcome::Failed };
        }
    }
    let scored = by_test.into_iter().map(|(test, outcomes)| {
        let points = outcomes.iter().rev().zip(1..).filter(|(outcome, _)| outcome.scores());
        Score {
            test,
            score: points.map(|(_, points)| points).sum(),
            trend: trend(&outcomes, &runs),
            outcomes,
        }
    });
    Scores { runs: runs.len(), tests: scored.sorted_by_key(|test| Reverse(test.score)).collect() }
}

fn trend(outcomes: &[RunOutcome], runs: &[&Run]) -> Trend {
    let present: Vec<_> =
        outcomes.iter().zip(runs).filter(|(outcome, _)| **outcome != RunOutcome::Absent).collect();
    let spells: Vec<_> = present.chunk_by(|one, other| one.0 == other.0).collect();
    let kinds: Vec<_> = spells.iter().map(|spell| *spell[0].0).collect();
    match kinds[..] {
        [RunOutcome::Failed] | [RunOutcome::Failed, RunOutcome::Passed] => Trend::Failing,
        [RunOutcome::Passed, RunOutcome::Failed] => Trend::Recovered,
        [RunOutcome::Passed, RunOutcome::Failed, RunOutcome::Passed] => {
            // Broken and mended, unless the code was the same throughout.
            let (after, before) = (spells[0][spells[0].len() - 1].1, spells[2][0].1);
            let unchanged = |run: &Run| run.revision().is_some() && run.revision() == before.revision();
            if unchanged(after) && unchanged(spells[1][0].1) { Trend::Flaky } else { Trend::Recovered }
        }
        _ => Trend::Flaky,
    }
}
