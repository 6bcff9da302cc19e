//! The open failures: the tests, files and hooks that failed, and have neither passed nor been dropped since.
//!
//! They are worked out from the runs, so an imported or killed run counts like any other. Only pruning stores
//! them, in a file beside the database, since it removes the runs that they come from.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::{fs, io};

use jiff::Timestamp;
use qa_flaky::{RunNumber, TestNumber, TestSet};
use qa_tapj::{Suite, TestKey};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Archive, Error, Problem, RecentRun, TestRecord, passes};

const PRUNED_FILE: &str = "open-failures.json";
/// How many results `last_results` reads at most. To know of fewer only makes more tests run.
const MOST_RESULTS: usize = 200_000;

/// The latest failure of a test, file or hook. Pruning stores it, so the serialized names must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArchivedFailure {
    pub test: TestRecord,
    /// The start of the run in which it failed.
    pub since: Timestamp,
    /// The settings of that run.
    pub settings: Map<String, Value>,
}

/// The starts of the latest complete runs that have a result of a test.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastResults {
    pub any: Option<Timestamp>,
    /// The latest run in which the test passed or failed, as opposed to being skipped.
    pub decisive: Option<Timestamp>,
}

/// The open failures of pruned runs, by framework.
type PrunedFailures = BTreeMap<String, Vec<ArchivedFailure>>;

impl Archive {
    /// The open failures of `framework`, newest first. Replays neither open nor close any.
    pub fn open_failures(&self, framework: &str) -> Result<Vec<ArchivedFailure>, Error> {
        let runs = self.recent_runs(framework, u32::MAX)?;
        let mut seen = TestSet::default();
        let mut open: Vec<(Option<TestNumber>, ArchivedFailure)> = Vec::new();
        for run in &runs {
            for number in self.failed_numbers(run.number)? {
                if !seen.contains(number) {
                    seen.insert(number);
                    let (test, settings) = (self.describe(number)?, run.settings.clone());
                    open.push((Some(number), ArchivedFailure { test, since: run.start, settings }));
                }
            }
        }
        for failure in self.pruned_failures()?.remove(framework).unwrap_or_default() {
            let number = self.number(&failure.test.key)?;
            if !number.is_some_and(|number| seen.contains(number)) {
                open.push((number, failure));
            }
        }
        for run in &runs {
            if open.iter().all(|(_, failure)| failure.since >= run.start) {
                break;
            }
            let (passed, dropped) = (self.passed_in(run)?, Suite::dropped_failures(&run.settings));
            open.retain(|(number, failure)| {
                let is_closed = number.is_some_and(|number| passed.contains(number))
                    || dropped.contains(&failure.test.key);
                failure.since >= run.start || !is_closed
            });
        }
        Ok(open.into_iter().map(|(_, failure)| failure).collect())
    }

    /// Every test that the archive knows, with its latest results in the runs that began at `since` or later.
    pub fn last_results(
        &self,
        framework: &str,
        since: Timestamp,
    ) -> Result<HashMap<TestKey, LastResults>, Error> {
        let mut runs = self.recent_runs(framework, u32::MAX)?;
        runs.retain(|run| run.start >= since && run.is_complete && !Suite::is_dry_run(&run.settings));
        self.read(|connection| {
            let (mut results, mut read) = (HashMap::<u32, LastResults>::new(), 0);
            let mut select = connection.prepare("SELECT test, status < 3 FROM attempts WHERE run = ?")?;
            for run in &runs {
                for row in select.query_map([run.number.0], |row| <(u32, bool)>::try_from(row))? {
                    let (test, is_decisive) = row?;
                    let last = results.entry(test).or_default();
                    last.any = last.any.or(Some(run.start));
                    last.decisive = last.decisive.or(is_decisive.then_some(run.start));
                    read += 1;
                }
                if read > MOST_RESULTS {
                    break;
                }
            }
            let mut select = connection.prepare("SELECT id, key FROM tests")?;
            let tests = select.query_map([], |row| {
                let (test, key): (u32, String) = row.try_into()?;
                Ok((key.into(), results.get(&test).copied().unwrap_or_default()))
            })?;
            Ok(tests.collect::<Result<_, _>>()?)
        })
    }

    /// Stores the open failures, so that they outlive `runs`, which are about to be pruned.
    pub(crate) fn keep_open_failures(&self, runs: &[RunNumber]) -> Result<(), Error> {
        if runs.is_empty() {
            return Ok(());
        }
        let mut frameworks: Vec<String> = self.read(|connection| {
            let mut select =
                connection.prepare("SELECT DISTINCT framework FROM runs WHERE framework NOT NULL")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })?;
        frameworks.extend(self.pruned_failures()?.into_keys());
        let mut kept = PrunedFailures::new();
        for framework in frameworks {
            let failures = self.open_failures(&framework)?;
            if !failures.is_empty() {
                kept.insert(framework, failures);
            }
        }
        let (path, draft) = (self.pruned_file(), self.pruned_file().with_extension("new"));
        let write = || -> io::Result<()> {
            if kept.is_empty() && !path.exists() {
                return Ok(());
            }
            fs::write(&draft, serde_json::to_vec(&kept)?)?;
            fs::rename(&draft, &path)
        };
        write().map_err(|error| Problem::from(error).at(&path))
    }

    fn passed_in(&self, run: &RecentRun) -> Result<TestSet, Error> {
        let mut passed = TestSet::default();
        if !Suite::is_dry_run(&run.settings) {
            let rounds = self.read(|connection| {
                let last =
                    connection.query_row("SELECT coalesce(max(id), 0) FROM tests", [], |row| row.get(0))?;
                passes::load(connection, run.number, TestNumber(last))
            })?;
            rounds.values().for_each(|round| passed.extend(round.iter()));
        }
        Ok(passed)
    }

    fn pruned_failures(&self) -> Result<PrunedFailures, Error> {
        let path = self.pruned_file();
        match fs::read(&path) {
            Ok(json) => serde_json::from_slice(&json).map_err(|error| Problem::Corrupt(error.to_string())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(PrunedFailures::new()),
            Err(error) => Err(Problem::from(error)),
        }
        .map_err(|problem| problem.at(&path))
    }

    fn pruned_file(&self) -> PathBuf {
        self.path().with_file_name(PRUNED_FILE)
    }
}
