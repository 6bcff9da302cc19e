//! A node: a run that takes its units from a build's queue, and gives the build its results.

mod client;
mod join;
mod leases;
mod leave;
mod queue;
mod relay;
mod run;

pub use self::join::NodeOptions;
pub use self::run::run_node;
