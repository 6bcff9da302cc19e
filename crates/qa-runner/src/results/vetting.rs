//! `--vet`: the tests that are new or changed run again and again, and must pass every time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use qa_coderef::{Change, Changes};
use qa_tapj::{NoteKind, Test};

use super::extent::Extent;
use crate::catalog::Catalog;
use crate::config::{Config, Vet};

const MOST_NAMED: usize = 20;

/// The vetting of one run. The default vets nothing.
#[derive(Default)]
pub(crate) struct Vetting(BTreeMap<usize, Candidate>);

struct Candidate {
    id: String,
    reason: &'static str,
    runs: u32,
    failed_rounds: Vec<u32>,
}

impl Vetting {
    /// Chooses the tests to vet, and returns the note that announces them.
    pub(crate) fn choose(
        vet: &Vet,
        selected: &[usize],
        catalog: &Catalog,
        config: &Config,
    ) -> (Self, String) {
        let edited = vet.changes.as_ref().map(|changes| edited(changes, selected, catalog, config));
        let candidates = selected.iter().filter_map(|&test| {
            let key = catalog.key(test);
            let reason = match edited.as_ref().and_then(|edited| edited.get(&test)) {
                _ if vet.known.as_ref().is_some_and(|known| !known.contains(key)) => "new",
                Some(reason) => reason,
                None if vet.unproven.contains(key) => "failed when last vetted",
                None => return None,
            };
            Some((test, Candidate { id: catalog.get(test).id(), reason, runs: 0, failed_rounds: Vec::new() }))
        });
        let vetting = Self(candidates.collect());
        let announcement = vetting.announce(vet);
        (vetting, announcement)
    }

    fn announce(&self, Vet { times, basis, .. }: &Vet) -> String {
        let mut text = match self.0.len() {
            0 => return format!("nothing to vet: no selected test is new or changed {basis}"),
            1 => format!("vetting 1 test that is new or changed {basis}, in {times} runs:"),
            many => format!("vetting {many} tests that are new or changed {basis}, in {times} runs each:"),
        };
        let named = self.0.values().take(MOST_NAMED);
        text.extend(named.map(|Candidate { id, reason, .. }| format!("\n  {id} ({reason})")));
        let unnamed = self.0.len().saturating_sub(MOST_NAMED);
        if unnamed > 0 {
            text += &format!("\n  and {unnamed} more");
        }
        text
    }

    pub(crate) fn covers(&self, test: usize) -> bool {
        self.0.contains_key(&test)
    }

    pub(crate) fn record(&mut self, test: usize, result: &Test) {
        if let Some(candidate) = self.0.get_mut(&test) {
            candidate.runs += 1;
            if result.last.status.is_failure() {
                candidate.failed_rounds.push(result.round);
            }
        }
    }

    /// A warning for each vetted test that failed, or else a note that all passed.
    pub(crate) fn conclusions(&self, config: &Config) -> Vec<(NoteKind, String)> {
        let stressed =
            |round: &u32| config.settings.conditions.stress || config.execution.is_stressed_round(*round);
        let rounds = config.execution.runs.get() + config.execution.vetting_rounds();
        if !self.0.is_empty()
            && self.0.values().all(|test| test.runs == rounds && test.failed_rounds.is_empty())
        {
            let under_stress = (0..rounds).filter(stressed).count();
            let text =
                format!("no vetted test failed in its {rounds} runs, {under_stress} of them under stress");
            return vec![(NoteKind::Info, text)];
        }
        let failed = self.0.values().filter(|test| !test.failed_rounds.is_empty());
        let warning = |Candidate { id, runs, failed_rounds, .. }: &Candidate| {
            let hint = match failed_rounds.iter().all(stressed) {
                true => {
                    ", only under stress. It may count on a thread or a sleep being prompt; --stress shows it"
                }
                false => "",
            };
            format!("{id} did not pass vetting: it failed {} of {runs} runs{hint}.", failed_rounds.len())
        };
        failed.take(MOST_NAMED).map(|test| (NoteKind::Warning, warning(test))).collect()
    }
}

/// The selected tests that `changes` touch, and whether each is new or changed.
fn edited(
    changes: &Changes,
    selected: &[usize],
    catalog: &Catalog,
    config: &Config,
) -> HashMap<usize, &'static str> {
    let mut by_file: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut by_test_file: HashMap<&str, Vec<usize>> = HashMap::new();
    for &test in selected {
        let group = catalog.get(test).group;
        by_file.entry(&group.file).or_default().push(test);
        if group.test_file != group.file {
            by_test_file.entry(&group.test_file).or_default().push(test);
        }
    }
    let mut edited = HashMap::new();
    for (file, tests) in by_file {
        let edits = match changes.of(file) {
            None => continue,
            Some(Change::New) => {
                edited.extend(tests.into_iter().map(|test| (test, "new")));
                continue;
            }
            Some(Change::Lines(edits)) => edits,
        };
        let bytes = fs::read(config.project.join(file)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let source: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
        let starts: BTreeSet<u32> = tests.iter().map(|&test| catalog.get(test).line()).collect();
        for test in tests {
            let first = catalog.get(test).line();
            let extent =
                Extent::of(&source, first, starts.range(first + 1..).next().copied().unwrap_or(u32::MAX));
            if let Some(edit) = edits.iter().find(|edit| first == 0 || extent.is_touched_by(edit)) {
                edited.insert(test, if extent.lies_within(edit) { "new or rewritten" } else { "changed" });
            }
        }
    }
    // A shared or inherited test is new in each new file that includes it.
    let new_test_files = by_test_file.into_iter().filter(|(file, _)| changes.of(file) == Some(Change::New));
    edited.extend(new_test_files.flat_map(|(_, tests)| tests).map(|test| (test, "new")));
    edited
}
