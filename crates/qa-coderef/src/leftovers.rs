//! Records what earlier runs wrote into the project, which no rule about names could know.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::scan::Scan;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Leftovers {
    commit: Option<String>,
    /// The files that runs wrote, by their paths relative to the scan's root.
    pub(crate) written: BTreeMap<PathBuf, WrittenFile>,
    /// The absolute paths of earlier runs' reports and archives.
    pub(crate) outputs: BTreeSet<PathBuf>,
}

/// A file that changed during a run. A content of `None` is the commit's, or that of no file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WrittenFile {
    /// The file's content before runs began to write it. The coderef goes on using this content, and so stays
    /// the same.
    pub(crate) counts_as: Option<String>,
    /// The file's content after the latest run. Any other content is somebody's edit.
    pub(crate) left: Option<String>,
    /// How many more runs in a row must write the file before it counts as a leftover.
    #[serde(rename = "doubts")]
    pub(crate) runs_to_confirm: u8,
}

impl WrittenFile {
    /// The further runs that must write an input file. A person may edit a fixture during one run, but hardly
    /// during three in a row and never between them.
    pub(crate) const RUNS_TO_CONFIRM_AN_INPUT: u8 = 2;

    pub(crate) fn is_leftover(&self) -> bool {
        self.runs_to_confirm == 0
    }
}

impl Leftovers {
    /// Reads the leftovers file. A missing or damaged file counts as empty.
    pub(crate) fn load(file: &Path) -> Self {
        fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// Forgets the files that were edited since the last run.
    pub(crate) fn reconcile(&mut self, scan: &Scan) {
        self.written
            .retain(|path, written| written.left.as_ref() == scan.changes.get(path).map(|now| &now.content));
        if self.commit != scan.commit {
            // No earlier coderef can recur, so a tree that is clean but for leftovers may be the bare commit.
            self.written.values_mut().for_each(|written| written.counts_as = None);
            self.commit.clone_from(&scan.commit);
        }
    }

    pub(crate) fn save(mut self, file: &Path) -> io::Result<()> {
        self.written.retain(|path, written| path.to_str().is_some() && written.counts_as != written.left);
        self.outputs.retain(|path| path.to_str().is_some());
        if self.written.is_empty() {
            self.commit = None;
        }
        if self == Self::load(file) {
            return Ok(());
        }
        let folder = file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // The file is replaced atomically, since another qa may be reading it.
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(&serde_json::to_vec(&self)?)?;
        draft.persist(file)?;
        Ok(())
    }
}
