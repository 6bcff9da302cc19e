//! The interface through which experiments run trials, and the outcomes that it returns.

use std::iter::Sum;
use std::ops::AddAssign;

use qa_flaky::Setup;

/// Something that runs trials of the test under investigation.
pub trait TrialRunner {
    /// Runs one trial of each setup, one after another. All setups have a seed and the same conditions, and
    /// the first says whether to boot anew. It returns fewer counts than setups if time runs out.
    fn run(&mut self, setups: &[Setup]) -> Result<Vec<TrialCounts>, Halt>;

    /// Returns the share of the budget that is gone, from 0 to 1.
    fn spent(&self) -> f64;

    /// Says what the next trials are for.
    fn announce(&mut self, _step: Step<'_>) {}
}

/// Why trials did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The setup's conditions cannot be imposed, though others may be.
    Unavailable,
    /// The budget is spent, or the runner has stopped.
    Over,
}

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Trying(&'a Setup),
    /// A search has this many candidates left.
    Narrowing(usize),
    Confirming(&'a Setup),
}

/// The counts of the test's outcomes. A run in which it was skipped, or never reached, is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrialCounts {
    pub passed: u32,
    /// The failures that match the one under investigation.
    pub reproduced: u32,
    pub failed_otherwise: u32,
}

impl TrialCounts {
    pub fn runs(self) -> u32 {
        self.passed + self.failures()
    }

    pub fn failures(self) -> u32 {
        self.reproduced + self.failed_otherwise
    }
}

impl AddAssign for TrialCounts {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.reproduced += other.reproduced;
        self.failed_otherwise += other.failed_otherwise;
    }
}

impl Sum for TrialCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        for counts in all {
            total += counts;
        }
        total
    }
}
