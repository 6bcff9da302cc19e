//! The state that the steps of an experiment share.

use qa_flaky::{Rate, Setup};

use super::case::Case;
use super::conclusion::Explanation;
use super::runner::Halt;
use super::trials::{Goal, Trials};

/// An experiment in progress. `alone`, `order` and `environment` each add the hypotheses of their kind.
pub(super) struct Experiment<'a> {
    pub(super) case: &'a Case,
    pub(super) trials: Trials<'a>,
    /// A multiplier on how many trials a setup gets before it is dropped.
    pub(super) effort: u32,
}

/// The result of testing one hypothesis: an explanation if it holds.
pub(super) type Answer = Result<Option<Explanation>, Halt>;

impl Experiment<'_> {
    /// Returns how often the test has met the goal alone.
    pub(super) fn baseline(&self, goal: Goal) -> Rate {
        goal.rate(self.trials.counts(&Setup::default()))
    }
}
