//! `qa-quarantine.toml`: the flaky tests whose known failures do not fail the build.

mod edit;
mod entry;
mod file;
mod flakiness;
mod in_force;

pub use edit::{Amendment, Expiry, admit, expiry, release};
pub use entry::{ParseError, QuarantineEntry};
pub use file::{QUARANTINE_FILE, QuarantineFile};
pub use flakiness::count_clean_runs;
pub use in_force::quarantined_tests;
