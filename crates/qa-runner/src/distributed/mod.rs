//! One run on many machines: the nodes that pull from a queue in Redis, and the collector of their results.

mod agreement;
mod batch;
mod collect;
mod common;
mod manifest;
mod node;

pub use self::collect::{CollectOptions, collect};
pub use self::node::{NodeOptions, run_node};
