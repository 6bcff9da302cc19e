//! Turns a run's events into what people and build servers read.

mod text;

pub use text::printable;
