//! The collector, which makes one run of all that the nodes of a build report.

mod follow;
mod merge;
mod nodes;
mod synthetic;

pub use follow::{CollectOptions, collect};
