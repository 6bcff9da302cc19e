//! A fingerprint of the code under test. `docs/reference/archive.md` states the rules.
//!
//! It keeps two promises: any fix changes it, and nothing that a run leaves behind does. Where the two
//! conflict it changes, since that only loses evidence, while the opposite calls a fixed test flaky.
//!
//! ```no_run
//! # use std::path::Path;
//! let memory = Path::new(".qa/leftovers.json");
//! let snapshot = qa_coderef::Snapshot::take(Path::new("."), &["junit.xml".into()], Some(memory))?;
//! println!("testing {}", snapshot.coderef());
//! // The tests run.
//! let code_changed = snapshot.changed_since();
//! # Ok::<(), qa_coderef::Error>(())
//! ```

mod changes;
mod content;
mod error;
mod git;
mod memory;
mod outputs;
mod role;
mod stamp;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use changes::{Change, Changes};
pub use error::Error;
pub use git::tracked_files;
use memory::{Memory, Written};
use outputs::Outputs;
pub use role::{Role, is_transient, of as role};
pub use stamp::FileStamp;
use survey::Survey;

/// Whether runs or editors are known to leave such a file behind. `path` leads from the project.
pub fn is_leftover(path: &Path, tracked: bool) -> bool {
    role::of(path, tracked).is_none()
}

/// The state of a project at the start of a run.
pub struct Snapshot {
    coderef: String,
    survey: Survey,
    outputs: Outputs,
    /// The part of the memory that still describes the files.
    memory: Memory,
    memory_file: Option<PathBuf>,
}

impl Snapshot {
    /// `outputs` are the files and folders that this run writes, absolute or relative to the working
    /// directory. Files that standard output and error are redirected to count as outputs by themselves.
    /// `memory_file` keeps what runs have left behind; it and its folder are made when first needed.
    pub fn take(project: &Path, outputs: &[PathBuf], memory_file: Option<&Path>) -> Result<Self, Error> {
        let project =
            project.canonicalize().map_err(|source| Error::Unreadable { path: project.into(), source })?;
        let mut memory = memory_file.map(Memory::load).unwrap_or_default();
        let mut outputs = Outputs::new(&project, outputs.iter().map(PathBuf::as_path).chain(memory_file));
        outputs.recall(&memory.outputs);
        let survey = Survey::of(&project, &mut outputs)?;
        memory.reconcile(&survey);
        let coderef = coderef(&survey, &memory);
        Ok(Self { coderef, survey, outputs, memory, memory_file: memory_file.map(Path::to_owned) })
    }

    /// `COMMIT` for a clean tree, `COMMIT+DIGEST` for one with changes, and `files-DIGEST` outside git.
    pub fn coderef(&self) -> &str {
        &self.coderef
    }

    /// What two machines must agree on: the commit, and the content of each source file that differs from it.
    /// Unlike the coderef, it leaves out files of no known kind, which the tests may have written.
    pub fn sources(&self) -> BTreeMap<String, String> {
        let sources = self.survey.changes.iter().filter(|(_, change)| change.role != Role::Other);
        let files = sources.map(|(path, change)| (path.display().to_string(), change.content.clone()));
        files
            .chain(self.survey.commit.iter().map(|commit| ("the git commit".to_owned(), commit.clone())))
            .collect()
    }

    /// Whether the code under test changed since [`take`](Self::take). Call it once, after the suite's last
    /// process has ended, and also after an interrupted run: it remembers what the run left behind.
    pub fn changed_since(&self) -> bool {
        let mut memory = self.memory.clone();
        let mut outputs = self.outputs.clone();
        let mut rewritten = BTreeMap::new();
        let changed = self.survey.may_be_stale()
            && match Survey::of(&self.survey.project, &mut outputs) {
                Ok(now) => self.compare(&now, &mut rewritten),
                Err(_) => true,
            };
        memory.written.retain(|_, written| written.is_leftover());
        memory.written.extend(rewritten);
        memory.outputs = outputs.within(&self.survey.root);
        // Without the memory the next run has another coderef, which is safe.
        let _ = self.memory_file.as_ref().map(|file| memory.save(file));
        changed
    }

    /// Whether the code differs in `now`. The files that the run itself may have written go into `rewritten`.
    fn compare(&self, now: &Survey, rewritten: &mut BTreeMap<PathBuf, Written>) -> bool {
        let before = &self.survey;
        if before.commit != now.commit {
            return true;
        }
        let mut changed = before.code_was_rewritten(now);
        let paths: BTreeSet<&PathBuf> = before.changes.keys().chain(now.changes.keys()).collect();
        for path in paths {
            let (old, new) = (before.changes.get(path), now.changes.get(path));
            let (old_content, left) = (old.map(|old| &old.content), new.map(|new| &new.content));
            let Some(change) = old.or(new).filter(|_| old_content != left) else { continue };
            let known = self.memory.written.get(path);
            let doubts = match (change.role, known) {
                (Role::Code, _) => {
                    changed = true;
                    continue;
                }
                (_, Some(known)) => known.doubts.saturating_sub(1),
                (Role::Input, None) => Written::DOUBTS_ABOUT_AN_INPUT,
                (Role::Other, None) => 0,
            };
            let counts_as = match known {
                Some(known) if known.is_leftover() => known.counts_as.clone(),
                _ => old_content.cloned(),
            };
            changed |= doubts > 0;
            rewritten.insert(path.clone(), Written { counts_as, left: left.cloned(), doubts });
        }
        changed
    }
}

fn coderef(survey: &Survey, memory: &Memory) -> String {
    let mut contents: BTreeMap<&Path, &str> =
        survey.changes.iter().map(|(path, change)| (path.as_path(), change.content.as_str())).collect();
    for (path, written) in memory.written.iter().filter(|(_, written)| written.is_leftover()) {
        match &written.counts_as {
            Some(content) => contents.insert(path, content),
            None => contents.remove(path.as_path()),
        };
    }
    let mut digest = Sha256::new();
    for (path, content) in &contents {
        digest.update([path.as_os_str().as_bytes(), b"\0", content.as_bytes(), b"\0"].concat());
    }
    let digest = hex::encode(&digest.finalize()[..8]);
    match &survey.commit {
        Some(commit) if contents.is_empty() => commit.clone(),
        Some(commit) => format!("{commit}+{digest}"),
        None => format!("files-{digest}"),
    }
}
