//! Divides a TAP-J file into its runs.

use qa_tapj::{Event, ReadCause, Reader};

use crate::problem::ParseError;
use crate::report::{OnEvent, ParsedReport};

pub(crate) fn parse(text: &str, on_event: OnEvent) -> Result<Vec<ParsedReport>, ParseError> {
    let mut reports: Vec<ParsedReport> = Vec::new();
    let mut reader = Reader::new(text.as_bytes());
    while let Some(event) = reader.next() {
        match (event, reports.last_mut()) {
            (Ok(Event::SuiteStarted(suite)), previous) => {
                let offset = reader.offset() as usize;
                if let Some(previous) = previous {
                    previous.span.end = offset;
                }
                reports.push(ParsedReport {
                    suite: *suite,
                    span: offset..text.len(),
                    ..ParsedReport::default()
                });
            }
            (Ok(Event::SuiteFinished(end)), Some(report)) => report.end = Some(*end),
            (Ok(event), Some(_)) => on_event(reports.len() - 1, event),
            (Ok(_), None) => {}
            // Only in a stream that qa wrote is every whole line known to stand by itself.
            (Err(error), Some(report))
                if matches!(error.cause, ReadCause::Cut) && !report.suite.run.as_str().is_empty() => {}
            (Err(error), _) => return Err(ParseError::on_line(error.line, error.cause)),
        }
    }
    if reports.is_empty() {
        return Err(ParseError::on_line(1, "TAP-J must begin with a \"suite\" document"));
    }
    Ok(reports)
}
