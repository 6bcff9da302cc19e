//! Changes that a list of the project's changed files does not show: outside the project, or hidden from git.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use qa_coderef::is_leftover;

use super::change::{Change, PreviousContent};
use crate::index::CoverageIndex;
use crate::layout::{self, read_source};
use crate::map::CoverageMap;

/// The Ruby files that the maps have counts for, that `is_unseen`, and that differ from a map.
pub(super) fn changed_sources(
    project: &Path,
    index: &CoverageIndex,
    is_unseen: &dyn Fn(&str) -> bool,
) -> Vec<Change> {
    let (mut changes, mut found) = (Vec::new(), HashSet::new());
    for map in index.maps.iter().map(|indexed| &indexed.map) {
        for (path, file) in
            map.files.iter().filter(|(path, _)| is_unseen(path) && !is_removed_in_git(project, map, path))
        {
            let is_generated = map.uncounted.contains(path) && is_leftover(Path::new(path), false);
            if !is_generated
                && read_source(project, path).as_ref() != Some(&file.source)
                && found.insert(path)
            {
                let earlier = PreviousContent::Bytes(file.source.clone().into_bytes());
                changes.push(Change { path: path.clone(), earlier });
            }
        }
    }
    changes
}

/// The first other path that the suite used, that `is_unseen`, and that differs from a map.
pub(super) fn changed_input<'a>(
    project: &Path,
    index: &'a CoverageIndex,
    is_unseen: &dyn Fn(&str) -> bool,
) -> Option<&'a str> {
    index.maps.iter().map(|indexed| &indexed.map).find_map(|map| {
        let is_unseen = |path: &str| is_unseen(path) && !is_removed_in_git(project, map, path);
        let is_used = |path: &str| {
            map.uncounted.contains(path) || map.accesses.as_ref().is_some_and(|used| used.read.contains(path))
        };
        (map.inputs.changed(project, |path| is_used(path) && is_unseen(path)))
            .or_else(|| map.accesses.as_ref()?.changed(project, is_unseen))
    })
}

/// Whether a file of the project is gone, and git had it when the map was made. Its removal is then in a commit.
fn is_removed_in_git(project: &Path, map: &CoverageMap, path: &str) -> bool {
    let was_ignored = map.accesses.as_ref().is_some_and(|accesses| accesses.ignored.contains(path));
    !layout::is_outside(path) && !was_ignored && !project.join(path).exists()
}

/// The paths outside the project that the suite used, with no symbolic links in them.
pub(super) struct OutsideUse<'a> {
    project: &'a Path,
    files: HashSet<PathBuf>,
    listed: HashSet<PathBuf>,
}

impl<'a> OutsideUse<'a> {
    /// `None` unless there are maps, and each has a record of the files that its tests read.
    pub(super) fn of(project: &'a Path, index: &CoverageIndex) -> Option<Self> {
        let real = |path: &String| project.join(path).canonicalize().unwrap_or_else(|_| project.join(path));
        let is_outside = |path: &PathBuf| !path.starts_with(project);
        let mut used = Self { project, files: HashSet::new(), listed: HashSet::new() };
        for map in index.maps.iter().map(|indexed| &indexed.map) {
            let accesses = map.accesses.as_ref()?;
            let files =
                map.files.keys().chain(&map.uncounted).chain(&accesses.read).chain(accesses.probed.keys());
            used.files.extend(files.map(real).filter(is_outside));
            used.listed.extend(accesses.listed.keys().map(real).filter(is_outside));
        }
        (!index.is_empty()).then_some(used)
    }

    /// Whether any test may depend on `path`, which is absolute.
    pub(super) fn may_include(&self, path: &str) -> bool {
        let file = Path::new(path);
        if self.files.contains(file) || file.ancestors().any(|folder| self.listed.contains(folder)) {
            return true;
        }
        // Bundler reads a Gemfile above the project before qa can see it, and an extension may read the data
        // that lies beside some code.
        let is_above = file.parent().is_some_and(|folder| self.project.starts_with(folder));
        let is_beside_use = || self.files.iter().any(|used| self.branch(used) == self.branch(file));
        !layout::is_ruby(path) && !layout::is_prose(path) && (is_above || is_beside_use())
    }

    /// The place at which `path` leaves the folders that hold the project.
    fn branch<'p>(&self, path: &'p Path) -> Option<(usize, &'p OsStr)> {
        let shared = path.iter().zip(self.project).take_while(|(one, other)| one == other).count();
        Some((shared, path.iter().nth(shared)?))
    }
}
