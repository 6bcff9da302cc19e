//! What is known of a suite once it has loaded.

use qa_tapj::Environment;
use serde::Deserialize;

/// The phrases are for the user.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Survey {
    pub(crate) seed: u64,
    pub(crate) environment: Environment,
    /// A hook that expects to see what the tests did.
    pub(crate) after_suite_hook: Option<String>,
    /// Something that a fork would lose.
    pub(crate) fork_hazard: Option<String>,
    /// Something slow that each child would do again.
    pub(crate) costly_start: Option<String>,
    /// Where the boot read the worker's number.
    pub(crate) reads_number: Option<String>,
    /// A database that all forks would use, since it cannot be copied.
    pub(crate) shared_database: Option<String>,
    /// Where the framework's own settings ask for a JUnit file.
    pub(crate) junit: Option<String>,
    /// After how many failures they ask to stop.
    pub(crate) fail_fast: Option<u64>,
    /// The framework keeps its own record of results.
    pub(crate) wants_results: bool,
}
