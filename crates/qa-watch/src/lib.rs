//! `--watch`: runs the suite, and then again whatever each save affects.

mod failing;
mod inputs;
mod keys;
mod saves;
mod sink;
mod tree;
mod watch_loop;

pub use watch_loop::{RunSuite, watch};
