//! How the failures of one fingerprint are spread over lines, durations and code.

use std::cmp::Reverse;

use itertools::Itertools;
use qa_command::Failure;
use qa_flaky::Occurrence;
use qa_report::location;
use qa_tapj::Attempt;
use serde::Serialize;

use crate::analysis::FlakyAnalysis;
use crate::ranked_test::{FailureMode, SeenSpan};

#[derive(Serialize)]
pub struct FailureProfile {
    #[serde(flatten)]
    pub cause: FailureMode,
    #[serde(flatten)]
    pub seen: SeenSpan,
    pub lines: Vec<ValueCount>,
    pub coderefs: Vec<ValueCount>,
    pub suite_labels: Vec<ValueCount>,
    pub duration: DurationRange,
    pub example: FailureExample,
}

#[derive(Serialize)]
pub struct ValueCount {
    pub value: String,
    pub count: usize,
}

/// The shortest, median and longest of some durations, in seconds.
#[derive(Serialize)]
pub struct DurationRange {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

/// The details of one failure.
#[derive(Serialize)]
pub struct FailureExample {
    #[serde(skip_serializing_if = "is_no_run")]
    pub run: u32,
    pub message: String,
    pub backtrace: Vec<String>,
    /// The local variables of the innermost frame that has any.
    pub locals: serde_json::Map<String, serde_json::Value>,
    pub stdout: String,
    pub stderr: String,
}

impl FailureProfile {
    pub fn new(
        analysis: &FlakyAnalysis,
        cause: FailureMode,
        occurrences: &[Occurrence],
    ) -> Result<Self, Failure> {
        let runs = || occurrences.iter().map(|occurrence| &analysis.history.runs[occurrence.run]);
        let (mut lines, mut durations, mut latest) = (Vec::new(), Vec::new(), (0, Attempt::default()));
        for (run, occurrence) in runs().zip(occurrences) {
            let attempt = analysis.archive.attempt(run.number, occurrence.seq)?;
            lines.extend(
                attempt.exception.as_ref().and_then(|raised| location(raised.file.as_deref(), raised.line)),
            );
            durations.push(attempt.duration);
            latest = (run.number.0, attempt);
        }
        durations.sort_by(f64::total_cmp);
        let last = durations.len() - 1;
        let median = durations[last / 2].midpoint(durations[last.div_ceil(2)]);
        Ok(Self {
            cause,
            seen: SeenSpan::of(analysis, occurrences.iter().copied()),
            lines: shares(lines),
            coderefs: shares(runs().filter_map(|run| run.coderef.clone())),
            suite_labels: shares(runs().filter_map(|run| run.label.clone())),
            duration: DurationRange { min: durations[0], median, max: durations[last] },
            example: FailureExample::new(latest.0, latest.1),
        })
    }
}

impl FailureExample {
    /// Builds an example from an experiment's failure. That belongs to no run, so its run is 0; runs are
    /// numbered from 1.
    pub fn fresh(test: &qa_tapj::Test) -> Self {
        Self::new(0, test.last.clone())
    }

    fn new(run: u32, Attempt { exception, stdout, stderr, .. }: Attempt) -> Self {
        let qa_tapj::Exception { message, backtrace, frames, .. } = exception.unwrap_or_default();
        let locals = frames.into_iter().map(|frame| frame.locals).find(|locals| !locals.is_empty());
        let locals = locals.into_iter().flatten().map(|(name, value)| (name, value.into())).collect();
        Self { run, message, backtrace, locals, stdout, stderr }
    }
}

fn is_no_run(run: &u32) -> bool {
    *run == 0
}

/// Counts equal values, and returns the commonest first.
fn shares(values: impl IntoIterator<Item = String>) -> Vec<ValueCount> {
    let counted = values.into_iter().sorted().dedup_with_count();
    let shares = counted.map(|(count, value)| ValueCount { value, count });
    shares.sorted_by_key(|share| Reverse(share.count)).collect()
}
