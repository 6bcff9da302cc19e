//! Test processes: starting them, talking to them, timing them and ending them.

mod capture;
mod channel;
mod compiler;
mod guardian;
mod launch;
mod library;
mod os;
mod peer;
mod scratch;
mod signals;
mod tuning;

pub(crate) use capture::Output;
pub(crate) use channel::{Channel, wait};
pub(crate) use compiler::Compiler;
pub(crate) use guardian::Guardian;
pub(crate) use launch::{boot_command, launch, launch_to_keep};
pub(crate) use library::users_folder;
pub(crate) use os::{adopt_orphans, is_alive, monotonic_microseconds, reap_all};
pub(crate) use peer::{Death, Peer};
pub(crate) use scratch::Scratch;
pub(crate) use signals::Signals;
pub(crate) use tuning::settles_heap;
