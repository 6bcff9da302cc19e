//! Excuses the known failures of flaky tests, and nothing else. `docs/reference/flaky.md` states the rules.

use std::collections::{BTreeMap, HashMap, HashSet};

use qa_tapj::{Attempt, NoteKind, Status, Test};

use crate::catalog::Catalog;
use crate::config::{Config, QuarantinedTest};

/// The quarantine of one run. The default excuses nothing.
#[derive(Default)]
pub(crate) struct Quarantine {
    protected: BTreeMap<usize, QuarantinedTest>,
    /// Whether each protected test that has run passed every time.
    is_clean: HashMap<usize, bool>,
}

impl Quarantine {
    /// The quarantine of the tests in `catalog`, and warnings about entries that protect nothing. `loaded` has
    /// the test files, if they all loaded.
    pub(crate) fn open(config: &Config, catalog: &Catalog, loaded: &[String]) -> (Self, Vec<String>) {
        let mut unmatched: BTreeMap<_, _> =
            config.execution.quarantine.iter().map(|entry| (&entry.key, entry)).collect();
        let (mut quarantine, mut warnings) = (Self::default(), Vec::new());
        for test in 0..catalog.len() {
            let Some(entry) = unmatched.remove(catalog.key(test)) else { continue };
            let id = catalog.get(test).id();
            if let Some(day) = entry.expired {
                warnings.push(format!(
                    "the quarantine of {id} expired after {day}, so its failures count. \
                     Give it a later `--expires`, or end it with {}.",
                    entry.release_command()
                ));
            } else {
                quarantine.protected.insert(test, QuarantinedTest { id: id.into(), ..entry.clone() });
            }
        }
        // A part of a suite may lack the file that includes a shared test, or inherits it.
        let is_whole = config.selection.targets.is_empty() && config.settings.exclude.is_empty();
        let was_searched = |file: &String| is_whole && loaded.contains(file);
        let is_gone = |file: &String| was_searched(file) || !config.project.join(file).exists();
        for entry in unmatched.values().filter(|entry| entry.file.as_ref().is_some_and(is_gone)) {
            warnings.push(format!(
                "the quarantined test {} is gone: it was deleted, renamed or moved. {} removes its entry.",
                entry.id,
                entry.release_command()
            ));
        }
        (quarantine, warnings)
    }

    pub(crate) fn suspend(&mut self, test: usize) {
        self.protected.remove(&test);
    }

    pub(crate) fn tests(&self) -> HashSet<usize> {
        self.protected.keys().copied().collect()
    }

    /// How often a test may be retried, given its attempts so far.
    pub(crate) fn retries(&self, test: usize, so_far: &Test) -> u32 {
        self.protected
            .get(&test)
            .filter(|entry| entry.explains(so_far))
            .map_or(0, |entry| entry.attempts() - 1)
    }

    /// Excuses known failures that a pass followed. Returns the reason if a failure is not excused.
    pub(crate) fn judge(&mut self, test: usize, result: &mut Test) -> Option<String> {
        let entry = self.protected.get(&test)?;
        *self.is_clean.entry(test).or_insert(true) &=
            result.last.status == Status::Pass && !result.is_flaky();
        if result.is_flaky() && entry.explains(result) {
            let failure = Attempt { status: Status::Omit, ..result.earlier.pop()? };
            result.earlier.push(std::mem::replace(&mut result.last, failure));
            result.quarantined = true;
        }
        if !result.last.status.is_failure() {
            return None;
        }
        let streak = result.failures().count();
        let reason = match result.failures().find(|failure| !entry.knows(failure)) {
            Some(failure) => {
                let fingerprint = failure.fingerprint.clone().unwrap_or_default();
                format!("this is a new failure, with the fingerprint {fingerprint:.12}")
            }
            None if streak >= entry.attempts() as usize => {
                format!("it failed {streak} times in a row, which is too often to be bad luck")
            }
            None => "no retry showed that it can still pass".to_owned(),
        };
        Some(format!("{} is in quarantine, but {reason}. So the failure counts.", entry.id))
    }

    /// Names the tests that have earned their release, and passed this run too.
    pub(crate) fn conclusions(&self) -> Vec<(NoteKind, String)> {
        let clean = self.protected.iter().filter(|(test, _)| self.is_clean.get(test) == Some(&true));
        let earned = clean.map(|(_, entry)| entry).filter(|entry| entry.has_earned_release());
        let announce = |entry: &QuarantinedTest| {
            let (id, runs, command) = (&entry.id, entry.clean_runs, entry.release_command());
            format!("{id} has earned its release from quarantine, with {runs} clean runs in a row: {command}")
        };
        earned.map(|entry| (NoteKind::Info, announce(entry))).collect()
    }
}
