//! Names the code under test, while Ruby boots, and notices if it is edited during the run.

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use qa_coderef::Snapshot;
use qa_command::prepare_folder;

pub(crate) enum Coderef {
    /// The coderef that the user gave, or none if no output would keep one.
    Given(Option<String>),
    Taking(JoinHandle<Result<Snapshot, qa_coderef::Error>>),
    Taken(Box<Snapshot>),
}

impl Coderef {
    /// Starts to compute the coderef on a thread. `outputs` are the files that the run itself writes. The
    /// files that tests leave behind are remembered in `folder`, if there is one.
    pub(crate) fn take(project: &Path, outputs: Vec<PathBuf>, folder: Option<&Path>) -> Self {
        // If it cannot be remembered, the next run merely has another coderef.
        let folder = folder.filter(|folder| prepare_folder(folder).is_ok());
        let memory = folder.map(|folder| folder.join("leftovers.json"));
        let project = project.to_owned();
        Self::Taking(thread::spawn(move || Snapshot::take(&project, &outputs, memory.as_deref())))
    }

    pub(crate) fn name(&mut self) -> Result<Option<String>, qa_coderef::Error> {
        *self = match std::mem::replace(self, Self::Given(None)) {
            Self::Taking(thread) => match thread.join() {
                Ok(snapshot) => Self::Taken(Box::new(snapshot?)),
                Err(panic) => std::panic::resume_unwind(panic),
            },
            settled => settled,
        };
        Ok(match self {
            Self::Taken(snapshot) => Some(snapshot.coderef().to_owned()),
            Self::Given(name) => name.clone(),
            Self::Taking(_) => None,
        })
    }

    pub(super) fn has_changed(&self) -> bool {
        matches!(self, Self::Taken(snapshot) if snapshot.changed_since())
    }
}
