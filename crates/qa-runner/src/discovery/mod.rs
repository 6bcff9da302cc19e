//! From the command line's words to test files, and from listed tests to those selected.

mod detect;
mod files;
mod globs;
mod selection;
mod targets;

pub use detect::detect_framework;
pub(crate) use files::{is_found_by_default, is_rails};
pub(crate) use globs::Globs;
pub(crate) use selection::select;
pub(crate) use targets::Targets;
