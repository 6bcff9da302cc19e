//! The interface through which experiments run trials, and the outcomes that it returns.

use std::iter::Sum;
use std::ops::AddAssign;

use qa_flaky::Setup;

/// Runs trials of the test under study.
pub trait TrialRunner {
    /// Runs one trial of each setup, one after another. All have a seed and the same conditions, and the
    /// first says whether to boot anew. It returns fewer tallies if time runs out.
    fn run(&mut self, setups: &[Setup]) -> Result<Vec<TrialCounts>, Halt>;

    /// The share of the budget that is gone, from 0 to 1.
    fn spent(&self) -> f64;

    /// Says what the next trials are for.
    fn announce(&mut self, _step: Step<'_>) {}
}

/// Why trials did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Those conditions cannot be had, though others may.
    Unavailable,
    /// The budget is spent, or the bench has a reason of its own.
    Over,
}

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Trying(&'a Setup),
    /// So many suspects are left.
    Narrowing(usize),
    Confirming(&'a Setup),
}

/// The test's outcomes. A run in which it was skipped, or never reached, has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrialCounts {
    pub passed: u32,
    /// It failed in the way under study.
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
