//! Finds why a test fails, by experiment. It knows only keys and a [`Bench`] that runs trials.
//!
//! Searching is quick and may be misled. So what it finds is only a lead, which must then stand against a
//! control in trials of its own. docs/diagnosis.md describes the method for users.

mod alone;
mod circumstances;
mod company;
mod minimise;
pub mod moments;
mod setup;
mod significance;
mod trials;

use qa_tapj::TestKey;

pub use self::setup::{Conditions, Setup, Tally};
use self::trials::{Goal, Trials};
use crate::Rate;

/// Each pass tries everything this many times harder than the one before.
const ESCALATION: u32 = 4;
/// Fewer failures than this are too few to call a rate steady.
const FEWEST_RANDOM_FAILURES: u32 = 3;

/// Runs trials of the test under study.
pub trait Bench {
    /// Runs one trial of each setup, one after another. All have a seed and the same conditions, and the
    /// first says whether to boot anew. It returns fewer tallies if time runs out.
    fn run(&mut self, setups: &[Setup]) -> Result<Vec<Tally>, Halt>;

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

/// What is known before any experiment.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// What ran ahead of the test in its process when it failed, the best example first.
    pub failures: Vec<Setup>,
    /// The same, for when it passed.
    pub passes: Vec<Setup>,
    /// What had run in any process by the time that it failed.
    pub predecessors: Option<Setup>,
    /// Company that it could have had, for want of a record.
    pub guesses: Vec<Setup>,
    /// The tests that ran on other workers as it failed, with their seconds.
    pub neighbours: Vec<(TestKey, f64)>,
    /// Tests that nothing connects with the failure.
    pub strangers: Vec<TestKey>,
    pub seconds: f64,
    /// The times and zones at which it might fail.
    pub awkward_moments: Vec<Conditions>,
    /// Those at which it might pass, ending with the present.
    pub calm_moments: Vec<Conditions>,
    /// The failure is an error of the network, which may take another form when there is none.
    pub is_network_error: bool,
    /// How often to run it alone before giving up.
    pub runs: u32,
}

/// A setup, and how often the test failed in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    pub setup: Setup,
    pub rate: Rate,
}

/// Two setups that differ in one thing, and in the test's fate by more than chance.
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    pub failing: Arm,
    pub passing: Arm,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Explanation {
    /// Each test and library in the failing setup is needed for the failure.
    Polluted(Contrast),
    /// Each test and library in the passing setup is needed for a pass.
    Dependent(Contrast),
    /// Company decides, but no few members of it could be shown to.
    Crowded(Contrast),
    /// It passed alone at first, and has always failed since this company ran.
    Poisoned(Setup),
    Neighbour(Contrast),
    Seed(Contrast),
    Clock(Contrast),
    Load(Contrast),
    Network(Contrast),
    Random,
    Broken,
    /// The failure appeared, but nothing stood against its control.
    Inconclusive,
    NotReproduced,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub explanation: Explanation,
    /// All that was tried, apart from the steps of a search, in the order of first use.
    pub tried: Vec<(Setup, Tally)>,
    /// The bench stopped before everything had been tried.
    pub was_cut_short: bool,
}

/// `seed` decides the seeds of trials, and their order within a comparison.
pub fn diagnose(case: &Case, bench: &mut dyn Bench, seed: u64) -> Conclusion {
    let mut inquiry = Inquiry { case, trials: Trials::new(bench, seed), effort: 1 };
    let outcome = inquiry.explain();
    let tried = inquiry.trials.into_log();
    let has_appeared = tried.iter().any(|(_, tally)| tally.reproduced > 0);
    let unexplained = if has_appeared { Explanation::Inconclusive } else { Explanation::NotReproduced };
    Conclusion {
        was_cut_short: outcome.is_err(),
        explanation: outcome.ok().flatten().unwrap_or(unexplained),
        tried,
    }
}

struct Inquiry<'a> {
    case: &'a Case,
    trials: Trials<'a>,
    /// Multiplies how long a setup is tried before it is dropped.
    effort: u32,
}

type Answer = Result<Option<Explanation>, Halt>;

impl Inquiry<'_> {
    fn explain(&mut self) -> Answer {
        loop {
            if let Some(explanation) = self.make_a_pass()? {
                return Ok(Some(explanation));
            }
            let alone = self.trials.tally(&Setup::default());
            let is_thorough = alone.runs() >= self.case.runs;
            if alone.runs() == 0 {
                return Ok(None);
            } else if alone.passed == 0 && (self.effort > 1 || !self.trials.has_passed()) {
                return Ok(Some(Explanation::Broken));
            } else if alone.passed > 0 && alone.reproduced >= FEWEST_RANDOM_FAILURES {
                return Ok(Some(Explanation::Random));
            } else if alone.passed > 0 && (is_thorough || self.effort >= self.case.runs) {
                return Ok(None);
            }
            self.effort *= ESCALATION;
        }
    }

    fn make_a_pass(&mut self) -> Answer {
        let alone = self.run_alone()?;
        let questions: &[fn(&mut Self) -> Answer] = match alone {
            _ if alone.runs() == 0 => &[],
            Tally { passed: 0, reproduced: 0, .. } => &[Self::polluters],
            Tally { passed: 0, .. } => &[Self::prerequisites, Self::other_boots, Self::calm_moments],
            _ => &[
                Self::seeds,
                Self::recorded_conditions,
                Self::polluters,
                Self::neighbours,
                Self::network,
                Self::awkward_moments,
                Self::load,
                Self::possible_polluters,
                Self::other_boots,
            ],
        };
        for question in questions {
            match question(self) {
                Ok(None) | Err(Halt::Unavailable) => {}
                answer => return answer,
            }
        }
        Ok(None)
    }

    /// How often the test has met the goal alone.
    fn baseline(&self, goal: Goal) -> Rate {
        goal.rate(self.trials.tally(&Setup::default()))
    }
}
