//! The stretches of a run for which coverage is recorded.

use std::collections::BTreeSet;

/// A set of indexes into `CoverageMap::segments`.
pub(crate) type Segments = BTreeSet<u32>;
