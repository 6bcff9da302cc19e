//! Builds histories from a short notation.

use jiff::{SignedDuration, Timestamp};
use qa_flaky::{Classification, FailedAttempt, Findings, FingerprintNumber, History, Round, Run, TestNumber};

/// A run has a character for each test: `.` passes, `_` is absent, a capital fails with that
/// fingerprint, and a small letter fails so and then passes on a retry. `|` begins another round.
pub(crate) fn run(coderef: &str, tests: &str) -> Run {
    let round = |tests: &str| {
        let mut round = Round::default();
        for (test, symbol) in (0..).map(TestNumber).zip(tests.chars()) {
            let retried = symbol.is_lowercase();
            if symbol.is_alphabetic() {
                let cause = FingerprintNumber(symbol.to_ascii_uppercase().into());
                round.failures.push(FailedAttempt { test, cause, seq: test.0, retried });
            }
            if symbol == '.' || retried {
                round.passed.insert(test);
            }
        }
        round
    };
    let coderef = (!coderef.is_empty()).then(|| coderef.into());
    Run { coderef, rounds: tests.split('|').map(round).collect(), ..Run::default() }
}

/// One test's outcomes at one coderef, a run for each.
pub(crate) fn series(coderef: &str, outcomes: &str) -> Vec<Run> {
    outcomes.chars().map(|outcome| run(coderef, &outcome.to_string())).collect()
}

/// The runs are an hour apart.
pub(crate) fn history(runs: impl IntoIterator<Item = Run>) -> History {
    let timed = |(run, hour)| Run { start: Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour), ..run };
    History { runs: runs.into_iter().zip(0..).map(timed).collect(), ..History::default() }
}

/// Such as `flaky 0 1/2`: the verdict, the test and its rate.
pub(crate) fn summary(findings: &Findings) -> Vec<String> {
    let all = findings.flaky.iter().chain(&findings.broken);
    all.map(|finding| {
        let verdict = if finding.verdict == Classification::Flaky { "flaky" } else { "broken" };
        format!("{verdict} {} {}/{}", finding.test.0, finding.rate.failures, finding.rate.runs)
    })
    .collect()
}
