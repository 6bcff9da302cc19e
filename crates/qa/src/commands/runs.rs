//! `qa runs`: the runs in the archive.

use jiff::Timestamp;
use qa_archive::{Run, RunFilter};
use qa_command::{Exit, Outcome};
use qa_history::{ArchiveLocation, open_archive};
use qa_report::{
    BOLD, Cell, Column, DIM, GREEN, PLAIN, Page, RED, Sheet, Span, YELLOW, duration_in_minutes, local_time,
    short,
};
use qa_tapj::{Counts, Ending, Environment, RunId};
use serde::Serialize;

use crate::output::{Format, Print, print_json, print_sheet};

const USUAL_LIMIT: u32 = 20;

/// List the runs in the archive, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa runs                        The newest 20
  qa runs --format json          All of them, with their seeds and environments
  qa runs --suite-label linux    One leg of a CI matrix")]
pub(crate) struct Runs {
    /// List only the runs with this label
    #[arg(long, value_name = "LABEL")]
    suite_label: Option<String>,
    /// List at most N runs [default: 20 as text, else all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct RunRow {
    number: u32,
    id: RunId,
    start: Timestamp,
    duration: f64,
    ending: &'static str,
    exit_code: Option<u8>,
    counts: Counts,
    flaky: u64,
    label: Option<String>,
    coderef: Option<String>,
    code_changed: bool,
    seed: Option<u64>,
    host: Option<String>,
    framework: Option<String>,
    environment: Environment,
    settings: serde_json::Map<String, serde_json::Value>,
}

impl Runs {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let archive = open_archive(&location.folder)?;
        let limit = self.limit.unwrap_or(if self.format == Format::Text { USUAL_LIMIT } else { u32::MAX });
        let rows: Vec<_> =
            archive.runs(self.suite_label.as_deref(), limit)?.into_iter().map(RunRow::new).collect();
        match self.format {
            Format::Json => print_json(&rows)?,
            Format::Csv | Format::Markdown => print_sheet(&sheet(&rows), self.format)?,
            Format::Text => {
                let (total, _) =
                    archive.count(&RunFilter { label: self.suite_label.clone(), ..RunFilter::default() })?;
                self.page(location, &rows, total as usize).print()?;
            }
        }
        Ok(Exit::GREEN)
    }

    fn page(&self, location: &ArchiveLocation, rows: &[RunRow], total: usize) -> Page {
        let mut page = Page::new();
        let Some(newest) = rows.first() else {
            let no_label = self.suite_label.as_ref().map(|label| format!("No run has the label {label}."));
            page.paragraph(0, PLAIN, &no_label.unwrap_or_else(|| location.nothing_archived()));
            return page;
        };
        let columns = [
            Column::Right("Run"),
            Column::Left("Started"),
            Column::Right("Tests"),
            Column::Right("Time"),
            Column::Spare("Coderef"),
            Column::Spare("Label"),
            Column::Spare("Seed"),
            Column::Spare("Id"),
            Column::Left("Result"),
        ];
        page.table(&columns, rows.iter().map(RunRow::cells).collect(), 20);
        page.gap();
        if total > rows.len() {
            page.paragraph(0, DIM, &format!("And {} older; --limit {total} lists all.", total - rows.len()));
        }
        if rows.iter().any(|row| row.exit_code.is_none()) {
            page.paragraph(
                0,
                DIM,
                "A cut run has no end: it was killed, the disk filled up, or it is still going.",
            );
        }
        page.next("Write a run out as TAP-J:", location.suggest(&format!("export {}", newest.number)));
        page
    }
}

impl RunRow {
    fn new(Run { number, suite, end, cut }: Run) -> Self {
        Self {
            number: number.0,
            id: suite.run,
            start: suite.start,
            duration: end.time,
            ending: match end.ending {
                _ if cut => "cut",
                Ending::Complete => "complete",
                Ending::FailedFast => "failed_fast",
                Ending::Interrupted => "interrupted",
                Ending::FailedElsewhere => "failed_elsewhere",
                Ending::Aborted => "aborted",
            },
            exit_code: (!cut).then_some(end.exit_code),
            counts: end.counts,
            flaky: end.flaky,
            label: suite.label,
            coderef: suite.coderef,
            code_changed: end.code_changed,
            seed: suite.seed,
            host: suite.host,
            framework: suite.framework,
            environment: suite.environment,
            settings: suite.settings,
        }
    }

    fn cells(&self) -> Vec<Vec<Span>> {
        let cells = [
            (BOLD, self.number.to_string()),
            (PLAIN, local_time(self.start)),
            (PLAIN, self.counts.total.to_string()),
            (PLAIN, duration_in_minutes(self.duration)),
            (DIM, self.coderef.as_deref().map(short).unwrap_or_default()),
            (PLAIN, self.label.clone().unwrap_or_default()),
            (DIM, self.seed.map(|seed| seed.to_string()).unwrap_or_default()),
            (DIM, self.id.as_str().chars().take(8).collect()),
        ];
        cells.into_iter().map(|cell| vec![cell]).chain([self.result()]).collect()
    }

    fn result(&self) -> Vec<Span> {
        let verdict = match (self.counts.failures(), self.exit_code) {
            (failures @ 1.., _) => Some((RED, format!("{failures} failed"))),
            _ if self.ending != "complete" => None,
            (0, Some(status @ 1..)) => Some((RED, format!("exit {status}"))),
            _ => Some((GREEN, "passed".into())),
        };
        let parts = [
            (self.ending != "complete").then(|| (YELLOW, self.ending.replace('_', " "))),
            verdict,
            (self.flaky > 0).then(|| (YELLOW, format!("{} flaky", self.flaky))),
            self.code_changed.then(|| (DIM, "code changed".into())),
        ];
        parts.into_iter().flatten().flat_map(|part| [(PLAIN, ", ".into()), part]).skip(1).collect()
    }
}

fn sheet(rows: &[RunRow]) -> Sheet<11> {
    let cells = |row: &RunRow| {
        [
            row.number.into(),
            row.id.as_str().into(),
            Cell::Text(format!("{:.0}", row.start)),
            Cell::Number(row.duration),
            row.ending.into(),
            Cell::Number(row.counts.total as f64),
            Cell::Number(row.counts.failures() as f64),
            Cell::Number(row.flaky as f64),
            Cell::text(row.label.as_ref()),
            Cell::text(row.coderef.as_ref()),
            Cell::text(row.seed),
        ]
    };
    let headings = [
        "number", "id", "start", "duration", "ending", "tests", "failures", "flaky", "label", "coderef",
        "seed",
    ];
    Sheet { headings, rows: rows.iter().map(cells).collect() }
}
