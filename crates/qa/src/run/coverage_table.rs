//! A run's line coverage as a table.

use std::io::{self, Write};

use qa_command::Failure;
use qa_coverage::CoverageReport;
use qa_report::{BOLD, Column, GREEN, PLAIN, Page, RED, SafeWriter, Span, YELLOW, count};

use crate::output::Print;

pub(super) fn print_report(
    report: &CoverageReport,
    is_complete: bool,
    to_stderr: bool,
) -> Result<(), Failure> {
    let rows = report.files.iter().map(|file| {
        let missed = file.missed().map(|lines| match lines.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        vec![
            vec![(PLAIN, file.path.clone())],
            vec![share(file.covered(), file.lines())],
            vec![(PLAIN, format!("{}/{}", file.covered(), file.lines()))],
            vec![(RED, missed.collect::<Vec<_>>().join(", "))],
        ]
    });
    let mut page = Page::new();
    page.line([]);
    if !report.files.is_empty() {
        let columns =
            [Column::Left("File"), Column::Right("Covered"), Column::Right("Lines"), Column::Left("Missed")];
        page.table(&columns, rows.collect(), 20);
        page.gap();
    }
    let covered = report.files.iter().map(|file| file.covered()).sum();
    let lines = report.files.iter().map(|file| file.lines()).sum();
    let caveat = if is_complete { "" } else { ", from a run that was cut short" };
    let totals =
        format!(" ({covered} of {} in {}){caveat}", count(lines, "line"), count(report.files.len(), "file"));
    page.long_line([(BOLD, "Line coverage: ".to_owned()), share(covered, lines), (PLAIN, totals)]);
    if to_stderr {
        let _ = SafeWriter::styled(io::stderr()).write_all(page.as_str().as_bytes());
        return Ok(());
    }
    page.print()
}

/// Formats the share of covered lines. It rounds as SimpleCov does, but never up to 100.
fn share(covered: usize, lines: usize) -> Span {
    let percent = if covered == lines { 100.0 } else { (covered as f64 * 100.0 / lines as f64).min(99.99) };
    let style = match percent {
        90.0.. => GREEN,
        70.0.. => YELLOW,
        _ => RED,
    };
    (style, format!("{percent:.2}%"))
}
