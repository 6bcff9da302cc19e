//! TAP-J's documents as they stand in a stream, and their conversion to events.

use serde::Deserialize;
use serde_json::Value;

use super::error::{ReadCause, invalid, typed};
use super::exception::{ExceptionDocument, FrameDocument, assemble};
use super::time::parse_timestamp;
use crate::{
    Attempt, Counts, Event, Final, Fingerprint, Kind, Note, NoteKind, Place, ProcessId, Status, Suite, Test,
    TestId, TestKey, WorkerId,
};

/// The kind of tool that wrote a stream.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Dialect {
    /// qa itself, which is the only dialect whose `extra` has a known meaning.
    Own,
    /// A tool that follows the specification, where a test's `time` counts from the start of the suite.
    #[default]
    Specification,
    /// A tool that writes a test's duration as its `time`.
    Durations,
}

#[derive(Deserialize)]
pub(super) struct SuiteDocument {
    #[serde(default)]
    start: Value,
    /// The seed, which some producers quote.
    #[serde(default)]
    seed: Value,
    count: Option<u64>,
    label: Option<String>,
    coderef: Option<String>,
    #[serde(default)]
    extra: Value,
}

impl SuiteDocument {
    pub(super) fn into_suite(self) -> Result<(Suite, Dialect), ReadCause> {
        let start = match unquoted(&self.start).as_str() {
            "" => Default::default(),
            text => parse_timestamp(text).ok_or_else(|| {
                invalid(format!("the suite's start, {text:?}, is not a time such as 2024-01-31T09:30:00Z"))
            })?,
        };
        let (extra, dialect) = if self.extra["run"].is_string() {
            (typed(self.extra, "suite's extra")?, Dialect::Own)
        } else if self.label.is_some() || self.coderef.is_some() {
            (Suite::default(), Dialect::Durations)
        } else {
            (Suite::default(), Dialect::Specification)
        };
        let suite = Suite {
            start,
            seed: unquoted(&self.seed).parse().ok(),
            label: extra.label.or(self.label.filter(|label| !label.is_empty())),
            coderef: extra.coderef.or(self.coderef.filter(|coderef| !coderef.is_empty())),

            planned: extra.planned.or(self.count),
            ..extra
        };
        Ok((suite, dialect))
    }
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[derive(Deserialize)]
pub(super) struct CaseDocument {
    pub(super) label: Option<String>,
    pub(super) level: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct TestDocument {
    status: Status,
    label: Option<String>,
    file: Option<String>,
    line: Option<i64>,
    pub(super) time: Option<f64>,
    exception: Option<ExceptionDocument>,
    stdout: Option<String>,
    stderr: Option<String>,
    #[serde(default)]
    extra: Value,
    /// The Go tool's id of the test.
    filter: Option<String>,
    /// The Go tool's start of the test, in seconds since 1970.
    pub(super) timestamp: Option<f64>,
}

/// A test's `extra`, and also an entry of its `attempts`, which adds the outcome.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TestExtra {
    id: TestId,
    key: TestKey,
    kind: Kind,
    round: u32,
    quarantined: bool,
    attempts: Vec<TestExtra>,
    status: Status,
    exception: Option<ExceptionDocument>,
    stdout: String,
    stderr: String,
    start: f64,
    duration: f64,
    worker: Option<WorkerId>,
    process: Option<ProcessId>,
    position: u32,
    fingerprint: Option<Fingerprint>,
    related: Vec<ExceptionDocument>,
    frames: Vec<FrameDocument>,
}

impl TestDocument {
    pub(super) fn is_from_go_tool(&self) -> bool {
        self.filter.is_some()
            || self.timestamp.is_some()
            || self.exception.as_ref().is_some_and(ExceptionDocument::has_frame_objects)
    }

    pub(super) fn into_test(self, dialect: Dialect) -> Result<Test, ReadCause> {
        let mut extra: TestExtra = match self.extra {
            extra @ Value::Object(_) if dialect == Dialect::Own => typed(extra, "test's extra")?,
            _ => TestExtra { id: self.filter.unwrap_or_default().into(), ..TestExtra::default() },
        };
        extra.status = self.status;
        extra.exception = self.exception;
        extra.stdout = self.stdout.unwrap_or_default();
        extra.stderr = self.stderr.unwrap_or_default();
        Ok(Test {
            id: std::mem::take(&mut extra.id),
            key: std::mem::take(&mut extra.key),
            kind: extra.kind,
            groups: Vec::new(),
            label: self.label.unwrap_or_default(),
            file: self.file,
            line: self.line.and_then(|line| line.try_into().ok()),
            round: extra.round,
            quarantined: extra.quarantined,
            earlier: extra.attempts.drain(..).map(TestExtra::into_attempt).collect(),
            last: extra.into_attempt(),
        })
    }
}

impl TestExtra {
    fn into_attempt(self) -> Attempt {
        let position = self.position;
        Attempt {
            status: self.status,
            start: self.start,
            duration: self.duration,
            place: self.worker.zip(self.process).map(|(worker, process)| Place { worker, process, position }),
            exception: self.exception.map(|exception| assemble(exception, self.related, self.frames)),
            fingerprint: self.fingerprint,
            stdout: self.stdout,
            stderr: self.stderr,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct NoteDocument {
    text: Option<String>,
    #[serde(default)]
    extra: Value,
}

impl NoteDocument {
    pub(super) fn into_event(mut self, dialect: Dialect) -> Result<Event, ReadCause> {
        if dialect == Dialect::Own && self.extra["kind"] == "process" {
            return Ok(Event::ProcessStarted(typed(self.extra["process"].take(), "note's process")?));
        }
        // A later release may know more kinds.
        let kind = NoteKind::deserialize(&self.extra["kind"]).unwrap_or(NoteKind::Info);
        Ok(Event::Noted(Note { kind, text: self.text.unwrap_or_default() }))
    }
}

#[derive(Deserialize)]
pub(super) struct FinalDocument {
    pub(super) time: Option<f64>,
    counts: Option<Counts>,
    #[serde(default)]
    extra: Value,
}

impl FinalDocument {
    pub(super) fn into_own_final(self, time: f64) -> Result<Final, ReadCause> {
        let extra: Option<Final> = typed(self.extra, "final's extra")?;
        Ok(Final { time, counts: self.counts.unwrap_or_default(), ..extra.unwrap_or_default() })
    }
}
