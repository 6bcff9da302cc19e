//! The flags for someone who is editing, and what the latest runs say about what to run first.

use std::collections::HashSet;
use std::env;
use std::path::Path;
use std::time::SystemTime;

use qa_archive::{Archive, Described, RecentRun};
use qa_runner::{Config, Failed, Urgency};
use serde::Serialize;
use serde_json::Value;

use crate::exit::Failure;

/// A failure in one of this many runs is recent.
const RECENT_RUNS: u32 = 5;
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

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct EditLoopFlags {
    /// Run only what failed in the last run
    #[arg(long, help_heading = "Selecting")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) failed: bool,
    /// Stay, with the suite's boot kept loaded, and rerun what each save affects
    #[arg(long, conflicts_with = "list", help_heading = "Running")]
    #[serde(skip)]
    pub(super) watch: bool,
}

/// Narrows the run to the last one's failures.
pub(super) fn select_failures(config: &mut Config, archive: Option<&Path>) -> Result<(), Failure> {
    let framework = config.framework.name();
    let archive =
        archive.ok_or_else(|| Failure::usage("--failed needs the archive, but it is turned off"))?;
    let archive = crate::history::open(archive)?;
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
    let mut failures: Vec<Described> = Vec::new();
    for run in series[..unsettled].iter().rev() {
        if !failures.is_empty() {
            let reached: HashSet<_> =
                archive.reached_in(run.number)?.into_iter().map(|test| test.key).collect();
            failures.retain(|failed| !reached.contains(&failed.key));
        }
        failures.extend(archive.failed_in(run.number)?);
    }
    if config.targets.is_empty() {
        config.targets = series.last().map(|first| paths(first, &config.project)).unwrap_or_default();
    }
    config.failures = Some(failures.into_iter().map(failed).collect());
    Ok(())
}

/// The files, folders and globs among a run's targets. Its tests may be in files that qa would not find.
fn paths(run: &RecentRun, project: &Path) -> Vec<String> {
    let targets =
        run.settings.get("targets").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let path = |target: &str| {
        let file = target.find(".rb:").or(target.find(".rb[")).map_or(target, |at| &target[..at + 3]);
        (project.join(file).exists() || file.contains('*')).then(|| file.to_owned())
    };
    let is_id = |target: &&str| target.contains('#') && !target.contains(".rb");
    let (ids, others): (Vec<&str>, Vec<&str>) = targets.partition(is_id);
    let home_of_ids = (!ids.is_empty() && !others.is_empty()).then_some("test");
    others.into_iter().chain(home_of_ids).filter_map(path).collect()
}

/// None in CI, where nobody waits for the first result, and with a seed, which asks for one exact order.
pub(super) fn urgency(config: &Config, archive: Option<&Path>) -> Option<Urgency> {
    let is_ci =
        env::var("CI").is_ok_and(|set| !["", "0", "false"].contains(&set.trim().to_lowercase().as_str()));
    if is_ci || config.seed.is_some() {
        return None;
    }
    let known = archive.and_then(|archive| from_archive(config, archive).ok()).unwrap_or_default();
    Some(Urgency { changed_since: known.changed_since.or_else(|| last_checkout(&config.project)), ..known })
}

fn from_archive(config: &Config, archive: &Path) -> Result<Urgency, qa_archive::Error> {
    let archive = Archive::glance(archive)?;
    let runs = archive.recent_runs(config.framework.name(), RECENT_RUNS)?;
    let mut urgency =
        Urgency { changed_since: runs.first().map(|run| run.start.into()), ..Urgency::default() };
    for (age, run) in runs.iter().enumerate() {
        let list = if age == 0 { &mut urgency.failed_last } else { &mut urgency.failed_lately };
        list.extend(archive.failed_in(run.number)?.into_iter().map(failed));
    }
    Ok(urgency)
}

/// git writes its index after the files, at each checkout and commit.
fn last_checkout(project: &Path) -> Option<SystemTime> {
    project.ancestors().find_map(|folder| folder.join(".git/index").metadata().ok())?.modified().ok()
}

fn failed(Described { key, id, kind, file, .. }: Described) -> Failed {
    Failed { key, id, kind, file }
}
