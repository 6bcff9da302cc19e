//! Reads TAP-J a line at a time: qa's own, plain revision 4, and that of the older Go tool named qa.

mod documents;
mod error;
mod exception;
mod time;

use std::io::{BufRead, Read};

use jiff::Timestamp;
use serde_json::Value;

use crate::{Counts, Event, Final, Test};
use documents::{CaseDocument, Dialect, FinalDocument, NoteDocument, SuiteDocument, TestDocument};

pub use error::{ReadCause, ReadError};
use error::{invalid, typed};
pub use time::parse_timestamp;

const MAX_LINE_BYTES: u64 = 64 << 20;
const MAX_CASE_LEVELS: usize = 256;

/// An iterator over the events of a TAP-J stream. It ends after an error, and at the end of the input with or
/// without a `SuiteFinished`. Streams that were concatenated follow each other, each from its `SuiteStarted`.
///
/// What another tool does not write is left at its default: the run's id and start, and a test's key,
/// id and fingerprint.
pub struct Reader<R> {
    input: R,
    buffer: Vec<u8>,
    line: u64,
    position: u64,
    line_start: u64,
    stream: Option<Stream>,
    failed: bool,
}

/// The state of the stream being read, which gives the next line its meaning.
#[derive(Default)]
struct Stream {
    dialect: Dialect,
    start: Timestamp,
    groups: Vec<String>,
    /// When the latest test ended.
    clock: f64,
    counts: Counts,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), line: 0, position: 0, line_start: 0, stream: None, failed: false }
    }

    /// The byte offset of the line that gave the latest event.
    pub fn offset(&self) -> u64 {
        self.line_start
    }

    fn next_event(&mut self) -> Result<Option<Event>, ReadCause> {
        while let Some(document) = self.next_document()? {
            if let Some(event) = self.interpret(document)? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn next_document(&mut self) -> Result<Option<Value>, ReadCause> {
        loop {
            self.buffer.clear();
            self.line += 1;
            self.line_start = self.position;
            let length =
                (&mut self.input).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut self.buffer)? as u64;
            self.position += length;
            if length == 0 {
                return Ok(None);
            }
            if length > MAX_LINE_BYTES {
                return Err(invalid(format!(
                    "the line is longer than the limit of {} MiB",
                    MAX_LINE_BYTES >> 20
                )));
            }
            let whole = String::from_utf8_lossy(&self.buffer);
            let text = whole.trim_start_matches('\u{feff}').trim();
            // Some producers end TAP-J with TAP-Y's end-of-stream marker.
            if text.is_empty() || text == "..." {
                continue;
            }
            return match serde_json::from_str(text) {
                Ok(document) => Ok(Some(document)),
                Err(error) if error.is_eof() && !whole.ends_with('\n') => Err(ReadCause::Cut),
                Err(error) => {
                    let cause = error.to_string().replace(" at line 1 column ", " at column ");
                    Err(invalid(format!("TAP-J has one JSON object a line, and this is none: {cause}")))
                }
            };
        }
    }

    fn interpret(&mut self, document: Value) -> Result<Option<Event>, ReadCause> {
        let Some(kind) = document.get("type").and_then(Value::as_str).map(str::to_ascii_lowercase) else {
            return Err(invalid("a TAP-J document needs a \"type\""));
        };
        if kind == "suite" {
            let (suite, dialect) = typed::<SuiteDocument>(document, "suite")?.into_suite()?;
            self.stream = Some(Stream { dialect, start: suite.start, ..Stream::default() });
            return Ok(Some(Event::SuiteStarted(Box::new(suite))));
        }
        let Some(stream) = &mut self.stream else {
            return match kind.as_str() {
                "note" | "trace" => Ok(None),
                _ => Err(invalid(format!("a {kind:?} document must stand between \"suite\" and \"final\""))),
            };
        };
        Ok(match kind.as_str() {
            "case" => {
                stream.open_case(typed(document, "case")?)?;
                None
            }
            "test" => Some(Event::TestFinished(Box::new(stream.test(typed(document, "test")?)?))),
            // The Go tool sends its own protocol as notes.
            "note" if document.get("qa:type").is_some() => None,
            "note" => Some(typed::<NoteDocument>(document, "note")?.into_event(stream.dialect)?),
            "final" => {
                let end = stream.finish(typed(document, "final")?)?;
                self.stream = None;
                Some(Event::SuiteFinished(Box::new(end)))
            }
            "tally" | "trace" => None,
            // A later release may write more types. Elsewhere it could be a damaged result.
            _ if stream.dialect == Dialect::Own => None,
            _ => return Err(invalid(format!("TAP-J has no document of type {kind:?}"))),
        })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let event = self.next_event().map_err(|cause| ReadError { line: self.line, cause });
        self.failed = event.is_err();
        event.transpose()
    }
}

impl Stream {
    fn open_case(&mut self, case: CaseDocument) -> Result<(), ReadCause> {
        self.groups.truncate(case.level.unwrap_or(0));
        if self.groups.len() >= MAX_CASE_LEVELS {
            return Err(invalid(format!("cases are nested deeper than the limit of {MAX_CASE_LEVELS}")));
        }
        self.groups.push(case.label.unwrap_or_default());
        Ok(())
    }

    fn test(&mut self, document: TestDocument) -> Result<Test, ReadCause> {
        let (time, began) = (document.time.map(|time| time.max(0.0)), document.timestamp);
        let runs_backwards = time.is_some_and(|time| time < self.clock);
        if self.dialect == Dialect::Specification && (document.is_from_go_tool() || runs_backwards) {
            self.dialect = Dialect::Durations;
        }
        let mut test = document.into_test(self.dialect)?;
        if self.groups != [""] {
            test.groups.clone_from(&self.groups);
        }
        let attempt = &mut test.last;
        match self.dialect {
            Dialect::Own => {}
            Dialect::Specification => {
                (attempt.start, attempt.duration) = (self.clock, time.map_or(0.0, |time| time - self.clock));
            }
            Dialect::Durations => {
                // The suite's start has no zone, so the two clocks can be hours apart.
                let since_start = began.map(|began| began - self.start.as_duration().as_secs_f64());
                let plausible = since_start.filter(|seconds| (0.0..self.clock + 900.0).contains(seconds));
                (attempt.start, attempt.duration) = (plausible.unwrap_or(self.clock), time.unwrap_or(0.0));
            }
        }
        self.clock = match (self.dialect, time) {
            (Dialect::Specification, Some(time)) => time,
            _ => self.clock.max(attempt.start + attempt.duration),
        };
        self.counts.add(attempt.status);
        Ok(test)
    }

    fn finish(&self, document: FinalDocument) -> Result<Final, ReadCause> {
        let time = document.time.unwrap_or(self.clock);
        if self.dialect == Dialect::Own {
            return document.into_own_final(time);
        }
        Ok(Final {
            time,
            counts: self.counts,
            exit_code: (self.counts.failures() > 0).into(),
            ..Final::default()
        })
    }
}
