//! Compares the project's code with the code of an archived run.

use std::path::{Path, PathBuf};

use qa_coderef::Snapshot;
use qa_command::{HOME, prepare_folder};
use qa_tapj::Suite;

/// The project's code as it stands. Dropping it notes what the tests have left behind, as a run does, so
/// that experiments do not give the next run another coderef.
pub struct CodeSnapshot(Option<Snapshot>);

impl CodeSnapshot {
    pub(crate) fn look(project: &Path, outputs: &[PathBuf]) -> Self {
        let leftovers = prepare_folder(Path::new(HOME)).ok().map(|()| Path::new(HOME).join("leftovers.json"));
        Self(Snapshot::take(project, outputs, leftovers.as_deref()).ok())
    }

    pub fn coderef(&self) -> Option<&str> {
        self.0.as_ref().map(Snapshot::coderef)
    }

    /// Returns whether the run had this same code. It is `None` if either has no coderef.
    pub(crate) fn is_same_as(&self, suite: &Suite) -> Option<bool> {
        Some(self.coderef()? == suite.coderef.as_deref()?)
    }
}

impl Drop for CodeSnapshot {
    fn drop(&mut self) {
        if let Some(snapshot) = &self.0 {
            _ = snapshot.changed_since();
        }
    }
}
