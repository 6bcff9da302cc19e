//! Finds why a test fails, by experiment. It knows only test keys and a [`TrialRunner`] that runs trials.
//!
//! Searching is quick and can be misled. So a search gives only a candidate, which must then differ from a
//! control in new trials. docs/reference/flaky.md describes the method for users.

mod alone;
pub(crate) mod case;
pub(crate) mod conclusion;
mod environment;
mod minimise;
pub mod moments;
mod order;
pub(crate) mod runner;
mod significance;
mod state;
pub(crate) mod strategy;
mod trials;

pub use case::Case;
pub use conclusion::{Conclusion, Contrast, Explanation};
pub use runner::{Halt, Step, TrialCounts, TrialRunner};
pub use strategy::find_cause;
