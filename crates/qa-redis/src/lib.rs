//! One queue of work for many machines, on Redis Streams.
//!
//! A *build* has a stream of units, which its nodes read as a consumer group, and a log to which they add
//! what they did. Every change is one Lua script, so it happens whole or not at all. This crate does not look
//! inside a unit or a report. `docs/reference/distributed.md` has the rules.

mod address;
mod error;
mod join;
mod link;
mod log;
mod server;
mod status;

pub use address::{Address, BuildId};
pub use error::Error;
pub use join::{JoinRequest, JoinResponse, NewBuild, Round};
pub use link::{Departure, LeasedUnit, NodeConnection, NodeMessage, Reply, Update};
pub use log::{LogEntry, LogPage, LogReader};
pub use server::{BuildClient, MAX_LOSSES};
pub use status::BuildStatus;
