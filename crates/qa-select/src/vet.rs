//! Decides which tests `--vet` counts as new or changed: by a git reference, or else by the archive.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::Path;

use qa_archive::{Archive, Run};
use qa_coderef::Changes;
use qa_command::{Failure, tell};
use qa_history::recent_durations;
use qa_runner::Vet;
use qa_tapj::{Event, TestKey};

const RUNS_SEARCHED: u32 = 100;

pub fn vet_since(times: NonZeroU32, project: &Path, reference: &str) -> Result<Vet, Failure> {
    let changes = Some(Changes::since(project, reference)?);
    Ok(Vet { times, basis: format!("since {reference}"), changes, known: None, unproven: HashSet::new() })
}

/// Builds the vetting plan from the archive. Whatever the archive cannot tell makes more tests count as new,
/// never fewer.
pub fn vet_by_archive(times: NonZeroU32, project: &Path, folder: Option<&Path>) -> Vet {
    let known: HashSet<TestKey> = folder.map(recent_durations).unwrap_or_default().into_keys().collect();
    let archive = folder.and_then(|folder| Archive::open_without_waiting(folder).ok());
    let runs =
        archive.as_ref().and_then(|archive| archive.runs(None, RUNS_SEARCHED).ok()).unwrap_or_default();
    // What a red run's commit changed has yet to prove itself.
    let commit = runs.iter().filter(|run| is_green(run)).chain(runs.last()).find_map(commit);
    let changes = commit.and_then(|commit| Changes::since(project, commit).ok());
    let basis = match commit.filter(|_| changes.is_some()) {
        _ if known.is_empty() => {
            tell("warning: the archive knows no tests, so --vet takes all for new. Try --since REF.");
            "to the archive".to_owned()
        }
        Some(commit) => format!("since the archived commit {commit:.8}"),
        None => {
            tell(
                "warning: git has no commit of an archived run, so --vet finds new tests but not changed ones. \
                 Try --since REF.",
            );
            "to the archive".to_owned()
        }
    };
    let unproven = archive.and_then(|archive| failed_in_last_vetting(&archive, &runs)).unwrap_or_default();
    Vet { times, basis, changes, known: Some(known), unproven }
}

fn is_green(run: &Run) -> bool {
    !run.cut && run.end.is_green()
}

/// Returns the commit in a run's coderef, which may end in `+` and a digest of edits. A coderef that the
/// user made up gives `None`.
fn commit(run: &Run) -> Option<&str> {
    let commit = run.suite.coderef.as_deref()?.split('+').next()?;
    (commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(commit)
}

fn failed_in_last_vetting(archive: &Archive, runs: &[Run]) -> Option<HashSet<TestKey>> {
    let vets = |run: &&Run| run.suite.settings.get("vet").is_some_and(|times| *times != 0);
    let run = runs.iter().find(vets).filter(|run| !is_green(run))?;
    let failed = archive.export(run.number).ok()?.into_iter().filter_map(|event| match event {
        Event::TestFinished(test) if test.last.status.is_failure() => Some(test.key),
        _ => None,
    });
    Some(failed.collect())
}
