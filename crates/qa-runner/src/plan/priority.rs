//! Orders units so that recent failures, and the tests of what just changed, start first.
//!
//! Only whole files move, and only where qa already chooses their order. Within a file the framework's order
//! holds, so a failure that depends on that order stays a failure.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use qa_coverage::Likelihood;
use qa_suite::Squash;
use qa_tapj::{Kind, TestKey};

use super::mode::Mode;
use super::units::Unit;
use crate::catalog::Catalog;
use crate::config::{Config, EarlierFailure, Priority};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    FailedAndChanged,
    /// Named after one of the changes that the run selects by.
    Likely(Likelihood),
    FailedLast,
    Changed,
    FailedLately,
    Rest,
}

/// Moves the units of higher rank to the front. Units of equal rank keep the plan's order.
pub(super) fn put_first(units: &mut [Unit], mode: &Mode, catalog: &Catalog, config: &Config) {
    let is_one_process = mode.jobs == 1 && mode.squash == Squash::All;
    let priority = config.execution.priority.as_ref().filter(|_| !is_one_process);
    // A seed asks for one exact order, and so does one process if the user chose it.
    let has_fixed_order =
        config.settings.seed.is_some() || (is_one_process && config.settings.squash.is_some());
    let affected = config.selection.affected.as_ref().filter(|_| !has_fixed_order);
    if priority.is_none() && affected.is_none() {
        return;
    }
    let none = Priority::default();
    let priority = priority.unwrap_or(&none);
    let mut likelihoods: HashMap<&str, Option<Likelihood>> = HashMap::new();
    let (last, lately) = (Failures::of(&priority.failed_last), Failures::of(&priority.failed_lately));
    let mut changed: HashMap<&str, bool> = HashMap::new();
    let mut rank = |test: usize| {
        let (file, key) = (catalog.get(test).group.test_file.as_str(), catalog.key(test));
        let has_changed = |since| has_changed(file, &config.project, since);
        let likelihood = *likelihoods.entry(file).or_insert_with(|| affected?.likelihood(file));
        let recent = match (
            last.has(key, file),
            *changed.entry(file).or_insert_with(|| priority.changed_since.is_some_and(has_changed)),
        ) {
            (true, true) => Rank::FailedAndChanged,
            (true, false) => Rank::FailedLast,
            (false, true) => Rank::Changed,
            (false, false) if lately.has(key, file) => Rank::FailedLately,
            (false, false) => Rank::Rest,
        };
        likelihood.map_or(recent, |likelihood| recent.min(Rank::Likely(likelihood)))
    };
    for unit in units.iter_mut().filter(|_| mode.squash == Squash::All) {
        let is_same_file =
            |a: &usize, b: &usize| catalog.get(*a).group.test_file == catalog.get(*b).group.test_file;
        let mut files: Vec<&[usize]> = unit.tests.chunk_by(is_same_file).collect();
        files.sort_by_cached_key(|tests| tests.iter().map(|test| rank(*test)).min());
        unit.tests = files.concat();
    }
    units.sort_by_cached_key(|unit| unit.tests.iter().map(|test| rank(*test)).min());
}

struct Failures<'a> {
    tests: HashSet<&'a TestKey>,
    unloaded: HashSet<&'a str>,
}

impl<'a> Failures<'a> {
    fn of(failed: &'a [EarlierFailure]) -> Self {
        let unloaded =
            failed.iter().filter(|failed| failed.kind == Kind::Load).filter_map(EarlierFailure::test_file);
        Self { tests: failed.iter().map(|failed| &failed.key).collect(), unloaded: unloaded.collect() }
    }

    fn has(&self, key: &TestKey, file: &str) -> bool {
        self.tests.contains(key) || self.unloaded.contains(file)
    }
}

fn has_changed(test_file: &str, project: &Path, since: SystemTime) -> bool {
    let modified = |file: &str| project.join(file).metadata().and_then(|file| file.modified());
    sources(test_file)
        .iter()
        .map(String::as_str)
        .chain([test_file])
        .any(|file| modified(file).is_ok_and(|time| time > since))
}

/// The paths at which convention puts the source that `test_file` tests.
fn sources(test_file: &str) -> Vec<String> {
    let Some((_, path)) = test_file.split_once('/') else { return Vec::new() };
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let name = name.trim_end_matches(".rb");
    let stem = name
        .strip_suffix("_spec")
        .or(name.strip_suffix("_test"))
        .or(name.strip_prefix("test_"))
        .unwrap_or(name);
    ["lib/", "app/", ""].map(|root| format!("{root}{folder}{stem}.rb")).into()
}
