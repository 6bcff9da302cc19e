//! Tracks how far a boot has come, what it has depended on so far, and where a checkpoint is worthwhile.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::header;
use super::inputs::Input;
use crate::protocol::InputStamp;

/// The folders whose files set a suite up. Other files are the code under test, which is what people edit.
const SET_UP_FOLDERS: [&str; 3] = ["spec/", "test/", "config/"];

/// The point of a boot at which a checkpoint is taken. Later checkpoints save more time, and go stale sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(super) enum CheckpointKind {
    /// Before any of the project's files.
    Start,
    /// Before the first file of the code under test.
    Sources,
    /// Before the first of the files whose edit made the last boot stale.
    Edited,
    /// After what the framework loads for every test file, such as the helper that .rspec names.
    Booted,
    /// After the helper that a test file requires.
    Helper,
    /// After all of a test file's leading requires.
    Header,
    /// After those, and after what the tests of earlier runs loaded on first use.
    Preloaded,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct BootPosition {
    pub(super) inputs: Vec<Input>,
    /// Whether the framework is up.
    pub(super) has_booted: bool,
    /// The test files that the framework then found, if that is its job.
    pub(super) found: Option<Vec<String>>,
    /// The leading requires of the first test file that have begun.
    pub(super) required: Vec<String>,
    /// The file before which the boot last stopped.
    pub(super) file: Option<String>,
    /// Whether the boot is at that stop now, and not between the requires of the test file.
    pub(super) is_before_file: bool,
    /// The leading requires of `file` that were done ahead of it.
    pub(super) libraries: Vec<String>,
    /// How many entries of the list of lazy loads have been preloaded.
    pub(super) preloaded: usize,
    passed: HashSet<CheckpointKind>,
    /// Whether a checkpoint at this stop has been considered already.
    settled: bool,
}

impl BootPosition {
    pub(super) fn add(&mut self, stamps: Vec<InputStamp>) {
        self.inputs.extend(stamps.into_iter().map(|stamp| Input::new(stamp, self.file.clone())));
    }

    /// Records that the boot has stopped before `file`, or else between the requires of `header`. Returns the
    /// kind of checkpoint to take there, if any.
    pub(super) fn stop(
        &mut self,
        file: Option<String>,
        header: &[String],
        edited: &HashSet<String>,
        load_path: &[PathBuf],
    ) -> Option<CheckpointKind> {
        let done = self.required.len();
        let kinds = [
            (CheckpointKind::Start, true),
            (CheckpointKind::Sources, file.as_ref().is_some_and(|file| is_source(file))),
            (CheckpointKind::Edited, file.as_ref().is_some_and(|file| edited.contains(file))),
            (CheckpointKind::Booted, file.is_none() && done == 0),
            (CheckpointKind::Helper, file.is_none() && done == shared_part(header, load_path)),
            (CheckpointKind::Header, file.is_none() && done == header.len()),
        ];
        let reached = kinds.into_iter().filter(|(kind, is)| *is && self.passed.insert(*kind)).collect_vec();
        self.is_before_file = file.is_some();
        self.file = file.or(self.file.take());
        reached.first().map(|(kind, _)| *kind).filter(|_| !std::mem::replace(&mut self.settled, true))
    }

    /// Notes and returns the libraries that `file` begins by requiring.
    pub(super) fn take_libraries(&mut self, file: &Path, load_path: &[PathBuf]) -> &[String] {
        self.libraries = header::requires(file);
        self.libraries.truncate(leading_libraries(&self.libraries, load_path));
        &self.libraries
    }

    pub(super) fn move_on(&mut self) {
        self.settled = false;
        self.libraries.clear();
    }

    /// Grows as a boot goes on.
    pub(super) fn progress(&self) -> (usize, usize, usize) {
        (self.inputs.len(), self.required.len(), self.preloaded)
    }

    /// The position from which a later run resumes, with its own edits and its own first test file.
    pub(super) fn resumed(&self) -> Self {
        let mut position = self.clone();
        position.passed.retain(|kind| matches!(kind, CheckpointKind::Start | CheckpointKind::Sources));
        position
    }
}

fn is_source(file: &str) -> bool {
    !SET_UP_FOLDERS.iter().any(|folder| file.starts_with(folder))
}

/// How many of a test file's leading requires the other test files are likely to have too.
fn shared_part(header: &[String], load_path: &[PathBuf]) -> usize {
    let is_helper = |feature: &String| feature.trim_end_matches(".rb").ends_with("helper");
    header.iter().rposition(is_helper).map_or_else(|| leading_libraries(header, load_path), |last| last + 1)
}

fn leading_libraries(features: &[String], load_path: &[PathBuf]) -> usize {
    let is_own = |feature: &str| {
        let file = format!("{}.rb", feature.trim_end_matches(".rb"));
        feature.starts_with(['/', '.']) || load_path.iter().any(|folder| folder.join(&file).exists())
    };
    features.iter().take_while(|feature| !is_own(feature)).count()
}
