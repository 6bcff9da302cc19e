//! Excuses the known failures of flaky tests, and nothing else. `docs/quarantine.md` states the rules.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use jiff::civil::Date;
use qa_flaky::Rate;
use qa_tapj::{Attempt, NoteKind, Status, Test, TestId, TestKey, WorkerId};

use crate::boot::Boot;
use crate::catalog::Catalog;
use crate::plan::Unit;
use crate::queue::Queue;
use crate::{Config, Trial};

/// A streak of failures that is less likely than this is taken for a real break.
const FALSE_ALARM: f64 = 0.001;
/// Failures come in bursts, so even the rarest flake gets a few attempts.
const FEWEST_ATTEMPTS: u32 = 3;
const MOST_ATTEMPTS: u32 = 20;

/// A test in quarantine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quarantined {
    pub key: TestKey,
    pub id: TestId,
    pub file: Option<String>,
    /// Each a fingerprint, or the start of one.
    pub fingerprints: Vec<String>,
    pub rate: Rate,
    /// Its last day, if that is past.
    pub expired: Option<Date>,
    /// How many archived runs it has passed since it last failed.
    pub clean_runs: u32,
}

impl Quarantined {
    /// How many failures in a row are too many to be bad luck.
    pub fn attempts(&self) -> u32 {
        let mut streaks = FEWEST_ATTEMPTS..MOST_ATTEMPTS;
        streaks.find(|&streak| self.rate.chance_of_streak(streak) < FALSE_ALARM).unwrap_or(MOST_ATTEMPTS)
    }

    /// How many clean runs show with 99% confidence that it no longer fails at its rate, if it has one.
    pub fn runs_to_release(&self) -> Option<u32> {
        // Whatever is flaky can pass, even if no pass is on record.
        Rate { runs: self.rate.runs.max(self.rate.failures + 1), ..self.rate }.runs_to_reproduce()
    }

    pub fn has_earned_release(&self) -> bool {
        self.runs_to_release().is_some_and(|needed| self.clean_runs >= needed)
    }

    fn knows(&self, failure: &Attempt) -> bool {
        let Some(fingerprint) = &failure.fingerprint else { return false };
        self.fingerprints.iter().any(|known| fingerprint.as_str().starts_with(known))
    }

    /// Whether the test has failed, and only in known ways.
    fn explains(&self, result: &Test) -> bool {
        failures(result).next().is_some() && failures(result).all(|failure| self.knows(failure))
    }

    fn release_command(&self) -> String {
        format!("`qa flaky quarantine --release {}`", self.key)
    }
}

fn failures(result: &Test) -> impl Iterator<Item = &Attempt> {
    result.attempts().filter(|attempt| attempt.status.is_failure())
}

/// The quarantine of one run. The default excuses nothing.
#[derive(Default)]
pub(crate) struct Quarantine {
    protected: BTreeMap<usize, Quarantined>,
    /// Whether each that has run passed every time.
    is_clean: HashMap<usize, bool>,
}

impl Quarantine {
    /// Also returns warnings about entries that protect nothing.
    pub(crate) fn open(config: &Config, catalog: &Catalog, boot: &Boot) -> (Self, Vec<String>) {
        let mut unmatched: BTreeMap<_, _> =
            config.quarantine.iter().map(|entry| (&entry.key, entry)).collect();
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
                quarantine.protected.insert(test, Quarantined { id: id.into(), ..entry.clone() });
            }
        }
        // A part of a suite may lack the file that includes a shared test, or inherits it.
        let is_whole = config.targets.is_empty() && config.exclude.is_empty() && boot.failures.is_empty();
        let was_searched =
            |file: &String| is_whole && boot.files.iter().flatten().any(|loaded| loaded == file);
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

    /// Excuses known failures that a pass followed. For a failure that stands, it returns the reason.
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
        let streak = failures(result).count();
        let reason = match failures(result).find(|failure| !entry.knows(failure)) {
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
        let announce = |entry: &Quarantined| {
            let (id, runs, command) = (&entry.id, entry.clean_runs, entry.release_command());
            format!("{id} has earned its release from quarantine, with {runs} clean runs in a row: {command}")
        };
        earned.map(|entry| (NoteKind::Info, announce(entry))).collect()
    }
}

/// Gives each retry of a quarantined test a new seed. One that fails with some seeds would otherwise fail
/// every retry, and be taken for broken.
pub(crate) struct Reseeding<Q> {
    pub(crate) queue: Q,
    pub(crate) tests: Rc<HashSet<usize>>,
}

impl<Q: Queue> Queue for Reseeding<Q> {
    fn take(&mut self, worker: WorkerId, running: &[&Unit]) -> Option<Unit> {
        self.queue.take(worker, running)
    }

    fn put_back(&mut self, mut unit: Unit) {
        if unit.retry && unit.tests.iter().all(|test| self.tests.contains(test)) {
            unit.script = Some(Rc::new(Trial { seed: fastrand::u16(..).into(), ..Trial::default() }));
        }
        self.queue.put_back(unit);
    }

    fn needs(&self, worker: WorkerId, coming: usize, running: &[&Unit]) -> bool {
        self.queue.needs(worker, coming, running)
    }

    fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn entry(failures: u32, runs: u32) -> Quarantined {
        Quarantined { rate: Rate { failures, runs }, ..Quarantined::default() }
    }

    /// The table in `docs/quarantine.md`.
    #[test]
    fn the_rate_decides_the_attempts_and_the_runs_to_release() {
        let rates = [(1, 100), (5, 100), (1, 10), (10, 40), (50, 100), (1, 2)];
        let numbers = rates.map(|(failures, runs)| entry(failures, runs));
        let numbers = numbers.map(|entry| (entry.attempts(), entry.runs_to_release().unwrap()));
        assert_eq!(numbers, [(3, 459), (3, 90), (6, 44), (6, 17), (11, 7), (20, 7)]);
        assert_eq!(entry(0, 0).runs_to_release(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_flake_that_keeps_its_rate_seldom_raises_an_alarm(runs in 2..5000_u32, share in 0.0..0.7) {
            let entry = entry((f64::from(runs) * share) as u32, runs);
            prop_assert!(entry.rate.value().powf(entry.attempts().into()) < FALSE_ALARM);
        }
    }
}
