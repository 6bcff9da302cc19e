//! The command that reruns a run's failures.

use indexmap::{IndexMap, IndexSet};

use crate::discovery::is_found_by_default;
use crate::ledger::Ledger;
use crate::{Config, Framework};

/// Beyond this many failures the command names their files instead.
const MAX_IDS: usize = 25;

pub(crate) fn command(config: &Config, ledger: &Ledger<'_>, seed: Option<u64>) -> Option<String> {
    let (tally, catalog) = (&ledger.tally, &ledger.catalog);
    if tally.counts.failures() == 0 {
        return None;
    }
    let mut tests: Vec<usize> = tally.failed.iter().copied().collect();
    catalog.sort_as_defined(&mut tests);
    let mut by_file: IndexMap<&str, Vec<String>> = IndexMap::new();
    for entry in tests.iter().map(|test| catalog.get(*test)) {
        by_file.entry(&entry.listing.home).or_default().push(entry.id());
    }
    let mut targets: IndexSet<String> = tally.unloaded.iter().cloned().collect();
    for (file, ids) in by_file {
        match config.framework {
            _ if tests.len() > MAX_IDS => targets.extend([file.to_owned()]),
            Framework::RSpec => targets.extend([join_scopes(file, &ids)]),
            _ if is_found_by_default(file) => targets.extend(ids),
            _ => targets.extend(ids.iter().map(|id| format!("{file}:{id}"))),
        }
    }
    // A hook's error may hang on any test, and a helper that comes before all files is no target.
    if tally.outside_tests > tally.unloaded.len() as u64 {
        targets = config.targets.iter().cloned().collect();
    }
    let seed = seed.into_iter().flat_map(|seed| ["--seed".to_owned(), seed.to_string()]);
    let arguments = &config.arguments_to_repeat;
    let arguments =
        (!arguments.is_empty()).then(|| "--".to_owned()).into_iter().chain(arguments.iter().cloned());
    let words: Vec<String> =
        config.invocation.iter().cloned().chain(seed).chain(targets).chain(arguments).collect();
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

/// `a_spec.rb[1:1,1:3]`
fn join_scopes(file: &str, ids: &[String]) -> String {
    let scopes: Vec<&str> = ids.iter().map(|id| &id[file.len() + 1..id.len() - 1]).collect();
    format!("{file}[{}]", scopes.join(","))
}
