//! Turns a run's events into what people and build servers read.

mod annotations;
mod flamegraph;
mod junit;
#[cfg(test)]
mod samples;
mod terminal;
mod text;
mod trace;
mod words;

pub use annotations::Annotations;
pub use flamegraph::{Palette, Profile};
pub use junit::Junit;
pub use terminal::{Terminal, TerminalOptions, highlighted};
pub use text::{abridge, gist, one_line, pasteable, printable};
pub use trace::Trace;
pub use words::{caveat, complaint, is_green, message, title};
