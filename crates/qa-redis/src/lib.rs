//! One queue of work for many machines, on Redis Streams.
//!
//! A *build* has a stream of units, which its nodes read as a consumer group, and a log to which they add
//! what they did. Every change is one Lua script, so it happens whole or not at all. What a unit or a report
//! holds is the caller's affair. `docs/queue.md` has the rules.

mod address;
mod error;
mod join;
mod link;
mod log;
mod server;
mod standing;

pub use address::{Address, BuildId};
pub use error::Error;
pub use join::{Admission, Application, Founding, Round, Seat};
pub use link::{Answer, Departure, Link, Ticket, Update};
pub use log::{Entry, Log, Page};
pub use server::Server;
pub use standing::Standing;

/// How many nodes a unit may take with it before it is failed.
pub const MOST_LOSSES: u32 = 3;
