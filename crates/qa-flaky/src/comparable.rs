//! Decides which runs ran the same code in the same way, so that their outcomes may be compared.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexSet;

use qa_tapj::Environment;

use crate::history::{History, Round};
use crate::numbers::TestNumber;
use crate::test_set::TestSet;

/// Returns whether two environments are the same. Without Bundler a run lists only the gems that it loaded,
/// so a gem that one side lacks is no difference. That makes likeness intransitive, and runs are therefore
/// compared in pairs.
fn alike(one: &Environment, other: &Environment) -> bool {
    one.ruby == other.ruby
        && one.database == other.database
        && one.gems.iter().all(|(gem, version)| other.gems.get(gem).is_none_or(|theirs| theirs == version))
}

/// An index of the revision, label and environment that each run shares with others. Runs are known by their
/// index in the history.
pub(crate) struct Comparable {
    /// The number of each run's revision. A run with no trustworthy coderef has a revision to itself.
    revisions: Vec<usize>,
    labels: Vec<usize>,
    environments: Vec<usize>,
    alike: Vec<Vec<bool>>,
    /// The runs of each revision.
    members: Vec<Vec<usize>>,
}

impl Comparable {
    pub(crate) fn new(history: &History) -> Self {
        let runs = &history.runs;
        let (revisions, distinct) =
            number(runs.iter().enumerate().map(|(index, run)| run.revision().ok_or(index)));
        let mut members = vec![Vec::new(); distinct.len()];
        revisions.iter().enumerate().for_each(|(run, &revision)| members[revision].push(run));
        let (labels, _) = number(runs.iter().map(|run| &run.label));
        let (environments, distinct) = number(runs.iter().map(|run| &*run.environment));
        let alike =
            distinct.iter().map(|one| distinct.iter().map(|other| alike(one, other)).collect()).collect();
        Self { revisions, labels, environments, alike, members }
    }

    pub(crate) fn same_revision(&self, one: usize, other: usize) -> bool {
        self.revisions[one] == self.revisions[other]
    }

    pub(crate) fn same_label(&self, one: usize, other: usize) -> bool {
        self.labels[one] == self.labels[other]
    }

    /// Returns whether two runs have the same label and environment, as one leg of a CI matrix does.
    pub(crate) fn same_lane(&self, one: usize, other: usize) -> bool {
        self.same_label(one, other) && self.alike[self.environments[one]][self.environments[other]]
    }

    /// Returns the runs with the same revision and lane as `run`, including `run`.
    pub(crate) fn peers(&self, run: usize) -> impl Iterator<Item = usize> {
        self.members[self.revisions[run]].iter().copied().filter(move |&other| self.same_lane(run, other))
    }

    /// Returns a function that tells whether a test passed in a run or in one of its peers.
    pub(crate) fn passed_among_peers(&self, history: &History) -> impl Fn(usize, TestNumber) -> bool {
        let setting = |run: usize| (self.revisions[run], self.labels[run], self.environments[run]);
        let mut passed = HashMap::new();
        for run in 0..history.runs.len() {
            let rounds = self.peers(run).flat_map(|peer| &history.runs[peer].rounds);
            passed.entry(setting(run)).or_insert_with(|| Round::passed_in_any(rounds));
        }
        move |run, test| passed[&setting(run)].contains(test)
    }

    /// Returns whether any test ran twice on the same code. The shards of one build share no test, so they
    /// are no evidence.
    pub(crate) fn has_evidence(&self, history: &History) -> bool {
        let mut earlier: Vec<TestSet> = Vec::new();
        history.runs.iter().enumerate().any(|(index, run)| {
            let mut seen = TestSet::default();
            let mut repeated = false;
            for round in run.rounds.iter().filter(|_| !run.code_changed) {
                let tests = round.tests();
                repeated |= tests.shared(&seen) > 0 || round.failures.iter().any(|failure| failure.retried);
                seen.absorb(&tests);
            }
            repeated |= self
                .peers(index)
                .take_while(|&peer| peer < index)
                .any(|peer| earlier[peer].shared(&seen) > 0);
            earlier.push(seen);
            repeated
        })
    }
}

/// Gives equal values equal numbers, and lists the values by number.
fn number<T: Eq + Hash>(values: impl Iterator<Item = T>) -> (Vec<usize>, IndexSet<T>) {
    let mut distinct = IndexSet::new();
    (values.map(|value| distinct.insert_full(value).0).collect(), distinct)
}
