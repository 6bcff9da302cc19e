//! `--failed`: the tests that failed in the last run.

use std::collections::HashSet;
use std::path::Path;

use qa_archive::{RecentRun, TestRecord};
use qa_command::Failure;
use qa_history::open_archive;
use qa_runner::{Config, EarlierFailure};
use serde_json::Value;

/// How far back to look for the run that a series of `--failed` runs began with.
const LONGEST_SERIES: u32 = 200;
/// The settings by which a run leaves tests out.
const NARROWING: [&str; 10] = [
    "targets",
    "framework-flags",
    "exclude",
    "filter",
    "tag",
    "example",
    "only-failures",
    "changed",
    "changed-file",
    "shard",
];

/// Narrows the run to the last one's failures.
pub fn select_failures(config: &mut Config, archive: Option<&Path>) -> Result<(), Failure> {
    let framework = config.settings.framework.name();
    let archive =
        archive.ok_or_else(|| Failure::usage("--failed needs the archive, but it is turned off"))?;
    let archive = open_archive(archive)?;
    let runs = archive.recent_runs(framework, LONGEST_SERIES)?;
    if runs.is_empty() {
        return Err(Failure::usage(format!(
            "no {framework} run is archived yet, so run once without --failed"
        )));
    }
    let series = &runs
        [..runs.iter().position(|run| !run.settings.contains_key("failed")).map_or(runs.len(), |at| at + 1)];
    // A `--failed` run that was narrowed or cut short has not cleared what it did not reach.
    let is_whole =
        |run: &RecentRun| run.is_complete && !NARROWING.iter().any(|name| run.settings.contains_key(*name));
    let unsettled = series.iter().position(is_whole).map_or(series.len(), |at| at + 1);
    let mut failures: Vec<TestRecord> = Vec::new();
    for run in series[..unsettled].iter().rev() {
        if !failures.is_empty() {
            let reached: HashSet<_> =
                archive.tests_with_results(run.number)?.into_iter().map(|test| test.key).collect();
            failures.retain(|failed| !reached.contains(&failed.key));
        }
        failures.extend(archive.failed_in(run.number)?);
    }
    if config.selection.targets.is_empty() {
        config.selection.targets =
            series.last().map(|first| paths(first, &config.project)).unwrap_or_default();
    }
    config.selection.failures = Some(failures.into_iter().map(to_failed).collect());
    Ok(())
}

/// Returns the files, folders and globs among a run's targets. The run's tests may be in files that qa would
/// not find by itself.
fn paths(run: &RecentRun, project: &Path) -> Vec<String> {
    let targets =
        run.settings.get("targets").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let path = |target: &str| {
        let file = qa_suite::layout::split_after_file(target).0;
        (project.join(file).exists() || file.contains('*')).then(|| file.to_owned())
    };
    let is_id = |target: &&str| target.contains('#') && !target.contains(".rb");
    let (ids, others): (Vec<&str>, Vec<&str>) = targets.partition(is_id);
    let home_of_ids = (!ids.is_empty() && !others.is_empty()).then_some("test");
    others.into_iter().chain(home_of_ids).filter_map(path).collect()
}

pub(crate) fn to_failed(TestRecord { key, id, kind, file, .. }: TestRecord) -> EarlierFailure {
    EarlierFailure { key, id, kind, file }
}
