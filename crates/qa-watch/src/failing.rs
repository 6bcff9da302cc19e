//! The tests that are still failing, over runs that each cover a part of the suite.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use qa_runner::EarlierFailure;
use qa_tapj::{Kind, Test, TestKey};

#[derive(Default)]
pub(crate) struct FailingTests {
    failures: IndexMap<TestKey, EarlierFailure>,
    /// The tests that failed in the latest run.
    confirmed: HashSet<TestKey>,
    /// The files of the latest run's results.
    loaded: HashSet<String>,
}

impl FailingTests {
    pub(crate) fn begin_run(&mut self) {
        self.confirmed.clear();
        self.loaded.clear();
    }

    pub(crate) fn record(&mut self, test: &Test) {
        let failed = EarlierFailure {
            key: test.key.clone(),
            id: test.id.clone(),
            kind: test.kind,
            file: test.file.clone(),
        };
        self.loaded.extend(failed.test_file().map(str::to_owned));
        if test.last.status.is_failure() {
            self.confirmed.insert(test.key.clone());
            self.failures.insert(test.key.clone(), failed);
        } else if !self.confirmed.contains(&test.key) {
            self.failures.swap_remove(&test.key);
        }
    }

    /// Forgets the failures that a complete run covered but did not repeat. A file that loads, a hook that
    /// passes and a deleted test leave no result to clear them.
    pub(crate) fn settle(&mut self, was_covered: impl Fn(&EarlierFailure) -> bool) {
        let has_loaded = |failed: &EarlierFailure| {
            let is_in_run = |file: &str| self.loaded.contains(file) || file.contains("helper");
            failed.kind == Kind::Load && failed.test_file().is_some_and(is_in_run)
        };
        self.failures.retain(|key, failed| {
            self.confirmed.contains(key) || !(was_covered(failed) || has_loaded(failed))
        });
    }

    pub(crate) fn all(&self) -> Vec<EarlierFailure> {
        self.failures.values().cloned().collect()
    }

    pub(crate) fn has_failed_in_latest_run(&self) -> bool {
        !self.confirmed.is_empty()
    }

    /// Returns how many failures are from earlier runs only.
    pub(crate) fn elsewhere(&self) -> usize {
        self.failures.len() - self.confirmed.len()
    }
}

/// Returns whether a run after a save of `files` would have met the failure again.
pub(crate) fn is_covered_by(failed: &EarlierFailure, files: &[impl AsRef<Path>]) -> bool {
    let is_saved = |file: &str| files.iter().any(|saved| saved.as_ref() == Path::new(file));
    failed.kind == Kind::Hook
        || failed.test_file().is_some_and(is_saved)
        || failed.file.as_deref().is_some_and(is_saved)
}
