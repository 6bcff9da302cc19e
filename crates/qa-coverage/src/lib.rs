//! Which tests run which lines, and which tests a change affects. `docs/reference/runs.md` states the rules.
//!
//! A [`CoverageRecorder`] turns a run's events into a [`CoverageReport`] and a [`CoverageMap`]. The [`CoverageIndex`] holds all of a
//! project's maps, and [`select`] compares changes with them.

mod accesses;
mod alignment;
mod impact;
mod index;
mod inputs;
mod layout;
mod map;
mod recording;
mod report;
mod segments;
mod selection;
mod span;
mod syntax;

pub use impact::{Baseline, Change, PreviousContent, select};
pub use index::{CoverageIndex, CoveringTests};
pub use layout::{parallel_tests, read_source, sources, test_files};
pub use map::{CoverageMap, MappedTest};
pub use recording::CoverageRecorder;
pub use report::{CoverageReport, FileCoverage};
pub use selection::{AffectedTests, Candidate, Likelihood};
