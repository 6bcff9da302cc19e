//! What a project's own runner does before it loads the test files.

use std::path::Path;

use indexmap::IndexSet;

use crate::select::files::relative;

/// The folders that a runner puts on the load path, and what it requires.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    pub(crate) load_path: IndexSet<String>,
    /// Files of the project, and features of the test framework.
    pub(crate) requires: IndexSet<String>,
}

impl Setup {
    pub(super) fn add_folder(&mut self, folder: &str, project: &Path) {
        if project.join(folder).is_dir() {
            self.load_path.insert(relative(Path::new(folder), project));
        }
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.load_path.extend(other.load_path);
        self.requires.extend(other.requires);
    }

    /// The project's file that `require` would load for a `feature`.
    pub(super) fn resolve(&self, feature: &str, project: &Path) -> Option<String> {
        let name = format!("{}.rb", feature.trim_end_matches(".rb"));
        let folders = self.load_path.iter().map(String::as_str).chain(["lib", "test", "spec", "."]);
        let mut paths = folders.map(|folder| Path::new(folder).join(&name));
        paths.find(|path| project.join(path).is_file()).map(|path| relative(&path, project))
    }
}
