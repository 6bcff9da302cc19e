//! What a boot tells the selection, beside its catalog.

use std::collections::HashSet;

use crate::protocol::SuiteInfo;

/// The test files of a suite as one boot found them.
pub(crate) struct LoadedFiles<'a> {
    /// The files that the loader was told to load. `None` if the framework never came up.
    pub(crate) files: Option<&'a [String]>,
    /// The files that killed an earlier loader, and were left out for that.
    pub(crate) crashing: &'a HashSet<String>,
    /// The files that did not load.
    pub(crate) unloaded: HashSet<&'a str>,
    pub(crate) has_errors: bool,
    pub(crate) info: &'a SuiteInfo,
}
