//! The command that reruns a run's failures.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::discovery::is_found_by_default;
use crate::ledger::Ledger;
use crate::{Config, Framework};

/// Beyond this many failures the command names their files instead.
const MAX_IDS: usize = 25;

pub(crate) fn command(config: &Config, ledger: &Ledger<'_>, seed: Option<u64>) -> Option<String> {
    let (tally, catalog) = (&ledger.tally, &ledger.catalog);
    let mut tests: Vec<usize> = tally.failed.iter().copied().collect();
    catalog.sort_as_defined(&mut tests);
    let failed = tests.iter().map(|test| catalog.get(*test)).map(|entry| (&*entry.listing.home, entry.id()));
    Rerun::of(config).command(failed.collect(), &tally.unloaded, tally.outside_tests, seed)
}

/// What such a command needs of the run's own.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rerun {
    is_rspec: bool,
    invocation: Vec<String>,
    targets: Vec<String>,
    arguments: Vec<String>,
}

impl Rerun {
    pub(crate) fn of(config: &Config) -> Self {
        Self {
            is_rspec: config.framework == Framework::RSpec,
            invocation: config.invocation.clone(),
            targets: config.targets.clone(),
            arguments: config.arguments_to_repeat.clone(),
        }
    }

    /// `failed` has each test's file and id. `outside_tests` counts the errors of files and hooks.
    pub(crate) fn command(
        &self,
        failed: Vec<(&str, String)>,
        unloaded: &[String],
        outside_tests: u64,
        seed: Option<u64>,
    ) -> Option<String> {
        if failed.is_empty() && outside_tests == 0 {
            return None;
        }
        let are_many = failed.len() > MAX_IDS;
        let mut by_file: IndexMap<&str, Vec<String>> = IndexMap::new();
        failed.into_iter().for_each(|(file, id)| by_file.entry(file).or_default().push(id));
        let mut targets: IndexSet<String> = unloaded.iter().cloned().collect();
        for (file, ids) in by_file {
            match self.is_rspec {
                _ if are_many => targets.extend([file.to_owned()]),
                true => targets.extend([join_scopes(file, &ids)]),
                false if is_found_by_default(file) => targets.extend(ids),
                false => targets.extend(ids.iter().map(|id| format!("{file}:{id}"))),
            }
        }
        // A hook's error may hang on any test, and a helper that comes before all files is no target.
        if outside_tests > unloaded.len() as u64 {
            targets = self.targets.iter().cloned().collect();
        }
        let seed = seed.into_iter().flat_map(|seed| ["--seed".to_owned(), seed.to_string()]);
        let dashes = (!self.arguments.is_empty()).then(|| "--".to_owned());
        let arguments = dashes.into_iter().chain(self.arguments.iter().cloned());
        let words: Vec<String> =
            self.invocation.iter().cloned().chain(seed).chain(targets).chain(arguments).collect();
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }
}

/// `a_spec.rb[1:1,1:3]`
fn join_scopes(file: &str, ids: &[String]) -> String {
    let scopes: Vec<&str> = ids.iter().map(|id| &id[file.len() + 1..id.len() - 1]).collect();
    format!("{file}[{}]", scopes.join(","))
}
