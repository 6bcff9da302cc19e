//! The files that qa itself writes, in this run and in earlier ones.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(crate) struct Outputs {
    paths: BTreeSet<PathBuf>,
    /// The device and inode of standard output and error, for `qa rspec > result.txt`.
    redirections: Vec<(u64, u64)>,
}

impl Outputs {
    pub(crate) fn new<'a>(project: &Path, paths: impl Iterator<Item = &'a Path>) -> Self {
        let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
        let redirections = streams.into_iter().filter_map(|stream| File::from(stream.ok()?).metadata().ok());
        Self {
            // An archive in the project's own folder must not hide the project.
            paths: paths.filter_map(resolve).filter(|path| !project.starts_with(path)).collect(),
            redirections: redirections.map(|file| (file.dev(), file.ino())).collect(),
        }
    }

    pub(crate) fn add_earlier(&mut self, earlier: &BTreeSet<PathBuf>) {
        self.paths.extend(earlier.iter().filter(|path| path.exists()).cloned());
    }

    pub(crate) fn includes(&mut self, path: &Path, metadata: Option<&Metadata>) -> bool {
        if metadata
            .is_some_and(|file| file.is_file() && self.redirections.contains(&(file.dev(), file.ino())))
        {
            self.paths.insert(path.to_owned());
        }
        path.ancestors().any(|path| self.paths.contains(path))
    }

    /// The outputs under `root` that are worth recording. `.qa` is always ignored, so it is left out.
    pub(crate) fn within(mut self, root: &Path) -> BTreeSet<PathBuf> {
        self.paths
            .retain(|path| path.strip_prefix(root).is_ok_and(|path| !path.iter().any(|name| name == ".qa")));
        self.paths
    }
}

/// Canonicalizes a path whose end need not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
    })
}
