//! Globs over the paths of a project.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::files::{relative, walk};
use crate::error::Error;

pub(super) const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone)]
pub(crate) struct Globs(GlobSet);

impl Globs {
    /// Compiles `patterns` as a shell reads them.
    pub(super) fn exact(patterns: impl IntoIterator<Item = String>) -> Result<Self, Error> {
        let wrong = |error: globset::Error| Error::Usage(error.to_string());
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            set.add(
                GlobBuilder::new(&pattern)
                    .literal_separator(true)
                    .empty_alternates(true)
                    .build()
                    .map_err(wrong)?,
            );
        }
        set.build().map(Self).map_err(wrong)
    }

    /// Compiles `patterns` as `.gitignore` reads them: a folder stands for everything in it, and a bare name
    /// may lie at any depth.
    pub(crate) fn generous(patterns: &[String], project: &Path) -> Result<Self, Error> {
        Self::exact(patterns.iter().flat_map(|pattern| {
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = relative(Path::new(pattern), project);
            [format!("{depth}{pattern}"), format!("{depth}{pattern}/**")]
        }))
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        !self.0.is_empty() && self.0.is_match(path)
    }
}

/// The files and folders that a glob matches, for when the shell has not expanded it.
pub(super) fn expand(pattern: &str, project: &Path) -> Result<Vec<String>, Error> {
    let pattern = relative(Path::new(pattern), project);
    let literal = pattern.split(GLOB_CHARACTERS).next().unwrap_or_default();
    let folder = &literal[..literal.rfind('/').map_or(0, |slash| slash + 1)];
    let depth = if pattern.contains("**") { usize::MAX } else { pattern[folder.len()..].split('/').count() };
    let glob = Globs::exact([pattern.clone()])?;
    Ok(walk(folder, depth, project).filter(|path| glob.matches(path)).collect())
}
