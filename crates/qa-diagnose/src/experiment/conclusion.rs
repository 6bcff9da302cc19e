//! The result of an experiment.

use qa_flaky::{Recipe, Setup};

use super::runner::TrialCounts;

/// Two setups that differ in one thing, and whose failure rates differ by more than chance.
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    pub failing: Recipe,
    pub passing: Recipe,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Explanation {
    /// Each test and library in the failing setup is needed for the failure.
    Polluted(Contrast),
    /// Each test and library in the passing setup is needed for a pass.
    Dependent(Contrast),
    /// Other tests decide the outcome, but they could not be narrowed down to a few.
    Crowded(Contrast),
    /// The test passed alone at first, and has always failed since this setup ran.
    Poisoned(Setup),
    Neighbour(Contrast),
    Seed(Contrast),
    Clock(Contrast),
    Load(Contrast),
    Network(Contrast),
    Random,
    Broken,
    /// The failure appeared, but no setup differed significantly from its control.
    Inconclusive,
    NotReproduced,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub explanation: Explanation,
    /// Every setup that was tried, apart from the steps of a search, in the order of first use.
    pub tried: Vec<(Setup, TrialCounts)>,
    /// Whether the runner stopped before everything had been tried.
    pub was_cut_short: bool,
}
