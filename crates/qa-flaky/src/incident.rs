//! Finds the rounds in which much failed from one cause, such as a database that was down.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::family::Family;
use crate::history::{FailedAttempt, History, Round};
use crate::numbers::FingerprintNumber;

/// The fewest tests that a cause must fail to be an incident. They must also be [`SHARE`] of the round.
const MANY: usize = 10;
const SHARE: f64 = 0.2;
/// The number of failed tests that makes an incident whatever their share, if it is also [`SURGE`] times the
/// usual number.
const VERY_MANY: usize = 30;
const SURGE: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    /// An index into the history's runs.
    pub run: usize,
    /// How many tests the incident failed.
    pub tests: usize,
    /// How many tests passed or failed in that round.
    pub out_of: usize,
    pub example: FingerprintNumber,
    pub(crate) round: usize,
    pub(crate) family: Family,
}

/// Finds the incidents, oldest first.
pub(crate) fn find(history: &History) -> Vec<Incident> {
    let mut candidates = Vec::new();
    let mut sizes = HashMap::<Family, Vec<usize>>::new();
    let mut round_count = 0;
    for (run, record) in history.unchanged_runs() {
        round_count += record.rounds.len();
        for (round, outcomes) in record.rounds.iter().enumerate() {
            for (family, (example, tests)) in by_family(history, outcomes) {
                sizes.entry(family).or_default().push(tests);
                if tests >= MANY {
                    candidates.push(Incident {
                        run,
                        tests,
                        out_of: outcomes.tests().len(),
                        example,
                        round,
                        family,
                    });
                }
            }
        }
    }
    sizes.values_mut().for_each(|sizes| sizes.sort_unstable_by(|one, other| other.cmp(one)));
    candidates.retain(|incident| {
        let median = sizes[&incident.family].get(round_count / 2).copied().unwrap_or(0);
        incident.tests as f64 >= SHARE * incident.out_of as f64
            || incident.tests >= VERY_MANY.max(SURGE * median)
    });
    candidates
}

/// Returns an example of each family, and the number of tests that it failed.
fn by_family(history: &History, round: &Round) -> BTreeMap<Family, (FingerprintNumber, usize)> {
    let member =
        |failure: &FailedAttempt| Some((*history.families.get(&failure.cause)?, failure.test, failure.cause));
    let members = round.failures.iter().filter_map(member).sorted();
    let members = members.dedup_by(|one, other| (one.0, one.1) == (other.0, other.1)).collect_vec();
    members.chunk_by(|one, other| one.0 == other.0).map(|same| (same[0].0, (same[0].2, same.len()))).collect()
}
