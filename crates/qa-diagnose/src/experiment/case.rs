//! The input of an experiment.

use qa_flaky::{Conditions, Setup};
use qa_tapj::TestKey;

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
    pub controls: Vec<TestKey>,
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
