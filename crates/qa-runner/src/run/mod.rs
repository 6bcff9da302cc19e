//! The ways to drive a suite through the steps of a run: to its end, to list it, or to experiment on it.

mod lab;
mod list;
mod steps;

pub use lab::Lab;
pub use list::{ListedTest, list};
pub(crate) use steps::{LoadedSuite, Run};
pub use steps::{RunStatus, run};
