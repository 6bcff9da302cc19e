//! Fingerprints, flaky-test detection and scores, with no I/O.

mod comparable;
mod detect;
mod diagnosis;
pub mod experiment;
mod finding;
mod fingerprint;
mod history;
mod incident;
mod score;
mod statistics;
mod test_set;

pub use detect::{Findings, detect};
pub use diagnosis::{Cause, Diagnosis, Evidence, Recipe, Side};
pub use finding::{Bucket, Finding, Mark, Occurrence, Role, Verdict};
pub use fingerprint::{fingerprint, parse_frame};
pub use history::{CauseNumber, Failure, History, Round, Run, RunNumber, TestNumber, Witnesses};
pub use incident::{Family, Incident};
pub use score::{Score, Scores, Standing, Trend, score};
pub use statistics::Rate;
pub use test_set::TestSet;
