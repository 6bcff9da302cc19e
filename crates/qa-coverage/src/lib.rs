//! Which tests run which lines, and which tests a change affects. `docs/coverage.md` states the rules.
//!
//! A [`Recording`] turns a run's events into a [`Report`] and a [`Map`]. The [`Atlas`] holds all of a
//! project's maps, and [`select`] compares changes with them.

mod alignment;
mod impact;
mod index;
mod inputs;
mod layout;
mod map;
mod recording;
mod report;
mod selection;
mod span;
mod syntax;

pub use impact::{Change, Earlier, select};
pub use index::{Atlas, Covering};
pub use layout::{parallel_tests, read_source, sources};
pub use map::{Map, MappedTest};
pub use recording::Recording;
pub use report::{FileReport, Report};
pub use selection::{Candidate, Selection};
