//! Divides a TAP-J file into its runs.

use qa_tapj::{Event, ReadCause, Reader};

use crate::problem::Fault;
use crate::report::Report;

pub(crate) fn parse(text: &str) -> Result<Vec<Report>, Fault> {
    let mut reports: Vec<Report> = Vec::new();
    let mut reader = Reader::new(text.as_bytes());
    while let Some(event) = reader.next() {
        match (event, reports.last_mut()) {
            (Ok(Event::SuiteStarted(suite)), previous) => {
                let offset = reader.offset() as usize;
                if let Some(previous) = previous {
                    previous.span.end = offset;
                }
                reports.push(Report { suite: *suite, span: offset..text.len(), ..Report::default() });
            }
            (Ok(Event::SuiteFinished(end)), Some(report)) => report.end = Some(*end),
            (Ok(event), Some(report)) => report.events.push(event),
            (Ok(_), None) => {}
            // Only of qa is it known that every whole line stands by itself.
            (Err(error), Some(report))
                if matches!(error.cause, ReadCause::Cut) && !report.suite.run.as_str().is_empty() => {}
            (Err(error), _) => return Err(Fault::on_line(error.line, error.cause)),
        }
    }
    if reports.is_empty() {
        return Err(Fault::on_line(1, "TAP-J must begin with a \"suite\" document"));
    }
    Ok(reports)
}
