//! Gathers what the archive says of a failure, for the experiments to start from.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Zoned};
use qa_command::Failure;
use qa_flaky::{Rate, Run, Setup};
use qa_history::FlakyAnalysis;
use qa_tapj::{Attempt, Exception, Status, TestKey};

use crate::archived_run::ArchivedRun;
use crate::experiment::case::Case;
use crate::experiment::moments;
use crate::investigation::Investigation;
use crate::lab_runner::LabRunner;
use crate::rerun;

const PASSING_RUNS: usize = 3;
const PASSES: usize = 8;
const TIMES: usize = 2;
/// How many orders of the test's file are tried. Each order has an even chance of running the test after any
/// one other.
const SEEDS_TO_GUESS: u64 = 6;
/// The share of the budget that one trial after other processes' tests may take.
const SHARE_FOR_PREDECESSORS: f64 = 0.02;
const NETWORK_WORDS: [&str; 14] = [
    "ECONN",
    "ENETUNREACH",
    "EHOSTUNREACH",
    "ETIMEDOUT",
    "EADDRNOTAVAIL",
    "SocketError",
    "Socket::",
    "Resolv",
    "Net::",
    "SSLError",
    "ConnectionFailed",
    "ConnectionError",
    "Faraday::",
    "OpenURI::",
];

/// Loads the latest runs in which the test passed. Their files join the suite, since the test may depend on
/// one.
pub(super) fn passing_runs(
    analysis: &FlakyAnalysis,
    investigation: &mut Investigation,
) -> Result<Vec<ArchivedRun>, Failure> {
    let has_passed = |run: &&Run| run.rounds.iter().any(|round| round.passed.contains(investigation.number));
    let runs = analysis.history.runs.iter().rev().filter(has_passed).take(PASSING_RUNS);
    let records: Vec<_> = runs.map(|run| ArchivedRun::load(&analysis.archive, run.number)).try_collect()?;
    rerun::load_too(&mut investigation.config, &records);
    Ok(records)
}

pub(super) fn case(
    investigation: &Investigation,
    passing: &[ArchivedRun],
    runner: &LabRunner,
    budget: Duration,
    runs: Option<NonZeroU32>,
) -> Case {
    let key = &investigation.test.key;
    let passes = || {
        let attempts =
            passing.iter().flat_map(|record| record.attempts_at(key).map(move |attempt| (record, attempt)));
        attempts.filter(|(_, attempt)| attempt.status == Status::Pass)
    };
    let failures: Vec<Setup> =
        investigation.failing_setups().into_iter().map(|recorded| runner.present(recorded)).collect();
    let predecessors = investigation.failures().next().map(|(record, attempt)| {
        runner.present(record.predecessors(key, attempt, budget.as_secs_f64() * SHARE_FOR_PREDECESSORS))
    });
    let mut neighbours = investigation.neighbours();
    neighbours.retain(|(key, _)| runner.tests.contains_key(key));
    let now = Zoned::now().datetime();
    let awkward = moments::awkward(now.date(), investigation.seconds()).into_iter().map(|(moment, _)| moment);
    let needed = investigation.rate.and_then(Rate::runs_to_reproduce).unwrap_or(0);
    Case {
        passes: passes()
            .take(PASSES)
            .map(|(record, attempt)| runner.present(record.setup_of(key, attempt)))
            .collect(),
        predecessors: predecessors.filter(|recorded| !failures.contains(recorded)),
        guesses: guesses(runner),
        controls: controls(runner, &neighbours),
        seconds: investigation.seconds(),
        awkward_moments: awkward
            .chain(investigation.failures().take(TIMES).filter_map(time).map(moments::at))
            .collect(),
        calm_moments: moments::calm(now, passes().take(TIMES).filter_map(time)),
        is_network_error: investigation.failure.exception.as_ref().is_some_and(is_network_error),
        runs: runs.map_or_else(|| needed.saturating_mul(2).max(250), NonZeroU32::get),
        failures,
        neighbours,
    }
}

pub(super) fn caveats(investigation: &Investigation) -> impl Iterator<Item = String> {
    let run = &investigation.records[0].run;
    let caveats = [
        (investigation.code.is_same_as(&run.suite) == Some(false)).then(|| format!("The code has changed since it failed in run {}.", run.number)),
        investigation.is_imported().then(|| {
            "The failure is from another tool's report, which does not say what ran before it or beside it.".to_owned()
        }),
    ];
    caveats.into_iter().flatten()
}

/// Returns setups that run the test's whole file, in several orders.
fn guesses(runner: &LabRunner) -> Vec<Setup> {
    let before = runner.file_mates();
    (1..=SEEDS_TO_GUESS)
        .map(|seed| Setup { before: before.clone(), seed: Some(seed), ..Setup::default() })
        .collect()
}

/// Picks one test from each file to serve as a control. Files with no neighbour and in other folders come
/// first.
fn controls(runner: &LabRunner, neighbours: &[(TestKey, f64)]) -> Vec<TestKey> {
    let home = |key: &TestKey| runner.tests[key].test_file.as_str();
    let near: HashSet<&str> = neighbours.iter().map(|(key, _)| key).chain([runner.key()]).map(home).collect();
    let keys = runner.tests.keys().filter(|&key| key != runner.key()).unique_by(|key| home(key));
    let own_folder = Path::new(home(runner.key())).parent();
    keys.cloned()
        .sorted_by_key(|key| (near.contains(home(key)), Path::new(home(key)).parent() == own_folder))
        .collect()
}

fn time((record, attempt): (&ArchivedRun, &Attempt)) -> Option<DateTime> {
    let start =
        record.run.suite.start.checked_add(SignedDuration::try_from_secs_f64(attempt.start).ok()?).ok()?;
    Some(TimeZone::system().to_datetime(start))
}

fn is_network_error(exception: &Exception) -> bool {
    let mut all = [exception].into_iter().chain(exception.related.iter().map(|related| &related.exception));
    all.any(|raised| NETWORK_WORDS.iter().any(|word| raised.class.contains(word)))
}
