//! Turns a run's events into what people and build servers read.

mod annotations;
mod junit;
#[cfg(test)]
mod samples;
mod terminal;
mod text;
mod words;

pub use annotations::Annotations;
pub use junit::Junit;
pub use terminal::{Terminal, TerminalOptions, highlighted};
pub use text::{abridge, gist, one_line, pasteable, printable};
pub use words::{caveat, complaint, is_green, message, title};
