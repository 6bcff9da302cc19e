//! Looks up what the page shows of each flaky or broken test.

use qa_flaky::{Finding, Verdict};
use qa_html::{Ranking, Suspect, Way};

use super::steps::Steps;
use crate::exit::Failure;
use crate::history::flaky::entry::Entry;
use crate::history::flaky::{Survey, list};
use crate::history::view::{count, percent};

/// Of each verdict.
const MOST_LISTED: usize = 200;
const MOST_WAYS: usize = 5;

pub(super) fn of(survey: &Survey) -> Result<Ranking, Failure> {
    let findings = &survey.findings;
    let flaky = survey.ranked().take(findings.flaky.len().min(MOST_LISTED));
    let broken = survey.ranked().skip(findings.flaky.len()).take(MOST_LISTED);
    let mut remarks = list::remarks(survey)?;
    if !findings.incidents.is_empty() {
        let incidents = count(findings.incidents.len(), "incident");
        remarks.push(format!("{incidents}: many tests failed from one cause, which makes none flaky."));
    }
    Ok(Ranking {
        scope: format!("{} from {}", count(survey.history.runs.len(), "run"), survey.window.describe()),
        has_evidence: findings.has_evidence,
        remarks,
        flaky: findings.flaky.len(),
        broken: findings.broken.len(),
        suspects: flaky.chain(broken).map(|ranked| suspect(survey, ranked)).collect::<Result<_, _>>()?,
    })
}

fn suspect(survey: &Survey, (rank, finding): (u32, &Finding)) -> Result<Suspect, Failure> {
    let entry =
        Entry::new(survey, (rank, finding), |cause, occurrences| Ok((cause, occurrences.last().copied())))?;
    let mut ways = Vec::new();
    let mut framework = None;
    for (cause, latest) in entry.fingerprints.iter().take(MOST_WAYS) {
        let Some(latest) = latest else { continue };
        let run = survey.history.runs[latest.run].number;
        if framework.is_none() {
            framework = survey.archive.run(run)?.and_then(|run| run.suite.framework);
        }
        let example = survey.archive.attempt(run, latest.seq)?;
        ways.push(Way {
            letter: cause.letter,
            class: cause.class.clone(),
            count: cause.count,
            run: run.0,
            example,
        });
    }
    let diagnosis = survey.archive.diagnosis(finding.test)?;
    let steps = Steps {
        test: &entry.test,
        framework: framework.as_deref(),
        finding: Some(finding),
        diagnosis: diagnosis.as_ref(),
    };
    Ok(Suspect {
        rank,
        is_broken: finding.verdict != Verdict::Flaky,
        key: entry.test.key.clone(),
        name: entry.test.title(),
        location: entry.test.location(),
        runs: entry.runs,
        failures: entry.failures,
        rate: percent(entry.rate),
        interval: [entry.interval.0, entry.interval.1].map(percent),
        runs_spoiled: entry.runs_spoiled,
        streak: (entry.streak > 0).then(|| entry.streak_in_words()),
        last_seen: entry.seen.last_seen,
        commands: steps.commands(survey),
        outcomes: entry.outcomes,
        diagnosis,
        ways,
        more_ways: finding.buckets.len().saturating_sub(MOST_WAYS),
    })
}
