//! Tells the user's saves from what the tests write.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use qa_coderef::FileKind;
use qa_command::tell;
use qa_runner::FileAccesses;

use crate::tree::{self, FileChange};

/// The number of runs in a row during which a file must change to count as their output. Code that was there
/// before never does.
const RUNS_TO_CALL_GENERATED: u32 = 3;

/// The files that the user has saved. Paths are relative to the project.
#[derive(Default)]
pub(crate) struct Saves {
    project: PathBuf,
    /// The saves that no run has followed yet.
    waiting: BTreeMap<PathBuf, Save>,
    /// The saves that the latest run followed, each with a digest of the file.
    followed: HashMap<PathBuf, (Save, u64)>,
    /// The files that people write, whatever their names: git tracks them, or they changed between runs.
    authored: HashSet<PathBuf>,
    /// The files that the suite's subprocesses write, whatever their names.
    generated: HashSet<PathBuf>,
}

#[derive(Clone, Copy)]
struct Save {
    existed: bool,
    /// The number of runs in a row during which the file changed.
    runs: u32,
    born_in_a_run: bool,
}

/// Saves that one run is to follow.
pub(crate) struct Batch {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) adds_or_removes: bool,
}

impl Saves {
    pub(crate) fn new(project: &Path) -> Self {
        Self {
            project: project.to_owned(),
            authored: qa_coderef::tracked_files(project).into_iter().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Returns whether a saved file is missing. An editor that saves by renaming leaves a moment with no
    /// file.
    pub(crate) fn lack_a_file(&self) -> bool {
        self.waiting.iter().any(|(path, save)| save.existed && !self.project.join(path).exists())
    }

    /// Whether a change that came during a run was made by the run. `accesses` has what the suite's Ruby code
    /// read and wrote; what other programs wrote must be guessed.
    pub(crate) fn is_test_output(
        &self,
        FileChange { path, existed }: &FileChange,
        accesses: &FileAccesses,
    ) -> bool {
        let absolute = self.project.join(path);
        let is_input = self.authored.contains(path) || (*existed && accesses.read.contains(&absolute));
        absolute.ancestors().any(|place| accesses.written.contains(place))
            || self.generated.contains(path)
            || (tree::file_kind(path) == Some(FileKind::Other) && !is_input)
    }

    pub(crate) fn add_between_runs(&mut self, changes: Vec<FileChange>) {
        for FileChange { path, existed } in changes {
            if !self.waiting.contains_key(&path) {
                self.generated.remove(&path);
                self.authored.insert(path.clone());
                self.waiting.insert(path, Save { existed, runs: 0, born_in_a_run: false });
            }
        }
    }

    pub(crate) fn add_during_run(&mut self, mut changes: Vec<FileChange>, accesses: &FileAccesses) {
        changes.retain(|change| !self.is_test_output(change, accesses));
        for FileChange { path, existed } in changes {
            let (absolute, kind) = (self.project.join(&path), tree::file_kind(&path));
            let earlier = self.followed.get(&path);
            if earlier.is_some_and(|(_, held)| *held == digest(&absolute)) {
                continue;
            }
            let (runs, born_in_a_run) =
                earlier.map_or((0, !existed), |(save, _)| (save.runs, save.born_in_a_run));
            let save = Save { existed, runs: runs + 1, born_in_a_run };
            if save.runs >= RUNS_TO_CALL_GENERATED && (born_in_a_run || kind != Some(FileKind::Code)) {
                tell(format_args!("every run changes {}, so that no longer starts another", path.display()));
                self.generated.insert(path);
            } else {
                self.waiting.entry(path).or_insert(save);
            }
        }
    }

    /// Takes the waiting saves for the next run. An editor's temporary file, which came and went, is left
    /// out.
    pub(crate) fn take(&mut self) -> Batch {
        let mut batch = Batch { files: Vec::new(), adds_or_removes: false };
        self.followed.clear();
        for (path, save) in std::mem::take(&mut self.waiting) {
            let absolute = self.project.join(&path);
            let exists = absolute.exists();
            if exists || save.existed {
                batch.adds_or_removes |= exists != save.existed;
                batch.files.push(path.clone());
                self.followed.insert(path, (save, digest(&absolute)));
            } else {
                self.authored.remove(&path);
            }
        }
        batch
    }
}

/// Hashes a file's content. A big file is hashed by its modification time, so any write changes its digest.
fn digest(path: &Path) -> u64 {
    const MOST_BYTES: u64 = 1024 * 1024;
    let mut hasher = DefaultHasher::new();
    match path.metadata() {
        Ok(file) if file.len() > MOST_BYTES => file.modified().ok().hash(&mut hasher),
        _ => fs::read(path).ok().hash(&mut hasher),
    }
    hasher.finish()
}
