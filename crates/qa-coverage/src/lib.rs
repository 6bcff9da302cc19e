//! Which tests run which lines, and which tests a change affects. `docs/coverage.md` states the rules.
//!
//! A [`Recording`] turns a run's events into a [`Report`] and a [`Map`]. An [`Atlas`] is a project's maps
//! together, and [`select`] holds changes against it.

mod alignment;
mod atlas;
mod impact;
mod inputs;
mod layout;
mod map;
mod recording;
mod report;
mod selection;
mod syntax;

pub use atlas::{Atlas, Covering};
pub use impact::{Change, Earlier, select};
pub use layout::{parallel_tests, read_source, sources};
pub use map::{Map, MappedTest};
pub use recording::Recording;
pub use report::{FileReport, Report};
pub use selection::{Candidate, Selection};

/// Lines of a file, counted from 1.
type Span = std::ops::RangeInclusive<u32>;

fn overlap(left: &Span, right: &Span) -> bool {
    left.start() <= right.end() && right.start() <= left.end()
}
