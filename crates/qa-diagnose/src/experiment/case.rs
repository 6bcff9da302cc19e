//! The input of an experiment.

use qa_flaky::Setup;
use qa_suite::Conditions;
use qa_tapj::TestKey;

/// What the archive says about a failure, before any experiment.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// The setups in which the test failed, the best example first.
    pub failures: Vec<Setup>,
    /// The setups in which the test passed.
    pub passes: Vec<Setup>,
    /// The tests that had run in any process by the time that the test failed.
    pub predecessors: Option<Setup>,
    /// Guessed setups, for when the archive has no order of tests.
    pub guesses: Vec<Setup>,
    /// The tests that ran on other workers as the test failed, with their seconds.
    pub neighbours: Vec<(TestKey, f64)>,
    /// Tests unrelated to the failure, which can take a neighbour's place in a control.
    pub controls: Vec<TestKey>,
    pub seconds: f64,
    /// The times and zones at which the test might fail.
    pub awkward_moments: Vec<Conditions>,
    /// The times and zones at which the test might pass, ending with the present.
    pub calm_moments: Vec<Conditions>,
    /// Whether the failure is a network error, which may take another form when there is no network.
    pub is_network_error: bool,
    /// How often to run the test alone before giving up.
    pub runs: u32,
}
