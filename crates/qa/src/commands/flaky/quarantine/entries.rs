//! Prints quarantine entries, with each one's progress towards release.

use itertools::Itertools;
use jiff::civil::Date;
use qa_command::Failure;
use qa_quarantine::{QUARANTINE_FILE, QuarantineEntry};
use qa_report::{BOLD, Cell, DIM, GREEN, PLAIN, Page, RED, Sheet, YELLOW, count, percent};
use qa_tapj::{TestId, TestKey};
use serde::Serialize;

use crate::output::{Format, Print, print_json, print_sheet};

#[derive(Serialize)]
struct EntryRow<'a> {
    key: &'a TestKey,
    id: &'a TestId,
    name: &'a str,
    file: Option<&'a str>,
    reason: Option<&'a str>,
    issue: Option<&'a str>,
    since: Option<Date>,
    expires: Option<Date>,
    expired: bool,
    failures: u32,
    runs: u32,
    fingerprints: &'a [String],
    attempts: u32,
    clean_runs: u32,
    runs_to_release: Option<u32>,
    earned_release: bool,
}

impl<'a> EntryRow<'a> {
    fn of(entry: &'a QuarantineEntry) -> Self {
        let test = &entry.test;
        Self {
            key: &test.key,
            id: &test.id,
            name: entry.title(),
            file: test.file.as_deref(),
            reason: entry.reason.as_deref(),
            issue: entry.issue.as_deref(),
            since: entry.since,
            expires: entry.expires,
            expired: test.expired.is_some(),
            failures: test.rate.failures,
            runs: test.rate.runs,
            fingerprints: &test.fingerprints,
            attempts: test.attempts(),
            clean_runs: test.clean_runs,
            runs_to_release: test.runs_to_release(),
            earned_release: test.has_earned_release(),
        }
    }

    fn cells(&self) -> [Cell; 10] {
        [
            self.key.as_str().into(),
            self.id.as_str().into(),
            self.name.into(),
            Cell::text(self.reason),
            Cell::text(self.issue),
            Cell::text(self.expires),
            self.failures.into(),
            self.runs.into(),
            self.clean_runs.into(),
            self.runs_to_release.map_or("".into(), Cell::from),
        ]
    }
}

/// Prints the entries in any format. `closing` adds the last lines of the text format.
pub(super) fn print(
    entries: &[QuarantineEntry],
    format: Format,
    closing: impl FnOnce(&mut Page),
) -> Result<(), Failure> {
    let rows: Vec<EntryRow> = entries.iter().map(EntryRow::of).collect();
    match format {
        Format::Json => print_json(&serde_json::json!({ "file": QUARANTINE_FILE, "tests": rows })),
        Format::Csv | Format::Markdown => {
            let headings = [
                "key",
                "id",
                "name",
                "reason",
                "issue",
                "expires",
                "failures",
                "runs",
                "clean_runs",
                "runs_to_release",
            ];
            print_sheet(&Sheet { headings, rows: rows.iter().map(EntryRow::cells).collect() }, format)
        }
        Format::Text => {
            let mut page = Page::new();
            entries.iter().for_each(|entry| describe(entry, &mut page));
            closing(&mut page);
            page.print()
        }
    }
}

fn describe(entry: &QuarantineEntry, page: &mut Page) {
    let test = &entry.test;
    page.line([(YELLOW, "⚑ ".into()), (BOLD, entry.title().into())]);
    let mut fact = |label: &str, style, text: Option<String>| {
        if let Some(text) = text {
            page.long_line([(DIM, format!("  {label:<9}")), (style, text)]);
        }
    };
    fact("test", PLAIN, Some(format!("{} · key {}", test.id, test.key)));
    fact("reason", PLAIN, entry.reason.clone());
    fact("issue", PLAIN, entry.issue.clone());
    let (failures, runs, rate) =
        (test.rate.failures, count(test.rate.runs, "run"), percent(test.rate.value()));
    fact(
        "rate",
        PLAIN,
        Some(format!("{failures} of {runs} ({rate}%); {} failures in a row are red", test.attempts())),
    );
    fact("excuses", PLAIN, Some(test.fingerprints.iter().map(|digest| format!("{digest:.8}")).join(", ")));
    match test.expired {
        Some(day) => fact("expired", RED, Some(format!("after {day}, so its failures count"))),
        None => fact("expires", PLAIN, entry.expires.map(|day| format!("after {day}"))),
    }
    if test.has_earned_release() {
        let command = format!("qa flaky quarantine --release {}", test.key);
        fact(
            "release",
            GREEN,
            Some(format!("earned, with {} in a row: {command}", count(test.clean_runs, "clean run"))),
        );
    } else {
        let progress =
            |needed| format!("after {} in a row; it has {}", count(needed, "clean run"), test.clean_runs);
        fact("release", PLAIN, test.runs_to_release().map(progress));
    }
    page.gap();
}
