//! The parts that the pages of `show`, `repro`, `diagnose` and `verify` share.

use anstyle::Style;
use itertools::Itertools;
use qa_diagnose::SearchReport;
use qa_flaky::{Evidence, Side};
use qa_history::TestInfo;
use qa_report::{BOLD, DIM, GREEN, PLAIN, Page, RED, Terminal, TerminalOptions, badge};
use qa_tapj::{Event, Sink};

const BAR_WIDTH: u32 = 12;

/// Adds the verdict as a badge, and the test's names.
pub(super) fn heading(page: &mut Page, colour: Style, verdict: &str, test: &TestInfo) {
    page.line([
        badge(colour, &verdict.to_uppercase().replace('-', " ")),
        (BOLD, format!(" {}", test.title())),
    ]);
    let names = [Some(test.id.to_string()), test.location()];
    page.paragraph(2, DIM, &names.iter().flatten().join(" · "));
    page.gap();
}

/// Adds a bar of failures for each experiment. The deciding comparison is highlighted.
pub(super) fn chart(page: &mut Page, rows: &[Evidence]) {
    let width = |figure: fn(&Evidence) -> u32| {
        rows.iter().map(|row| figure(row).to_string().len()).max().unwrap_or(0)
    };
    let (failures_width, runs_width) = (width(|row| row.failures), width(|row| row.runs));
    for Evidence { experiment, failures, runs, side } in rows {
        let filled = (u64::from(*failures) * u64::from(BAR_WIDTH)).div_ceil(u64::from(*runs).max(1)) as u32;
        let filled = filled.min(BAR_WIDTH - u32::from(failures < runs));
        let style = if side.is_some() { BOLD } else { PLAIN };
        let role = match side {
            Some(Side::Cause) => (RED, "  ← cause"),
            Some(Side::Control) => (GREEN, "  ← control"),
            None => (PLAIN, ""),
        };
        page.long_line([
            (RED, format!("  {}", "■".repeat(filled as usize))),
            (DIM, "·".repeat((BAR_WIDTH - filled) as usize)),
            (style, format!("  {failures:>failures_width$} of {runs:<runs_width$}  {experiment}")),
            (role.0, role.1.to_owned()),
        ]);
    }
}

/// Prints the failure that a search met, as a run does, and begins the page that follows it.
pub(super) fn search_page(colour: Style, verdict: &str, test: &TestInfo, search: &SearchReport) -> Page {
    if let Some(failure) = search.result.clone() {
        // The page that follows reports any trouble with standard output.
        let _ = Terminal::new(TerminalOptions::default()).record(&Event::TestFinished(failure.into()));
    }
    let mut page = Page::new();
    heading(&mut page, colour, verdict, test);
    page.paragraph(2, PLAIN, &search.summary);
    page.gap();
    chart(&mut page, &search.evidence);
    page
}

/// Adds each remark as a paragraph of its own.
pub(super) fn remarks(page: &mut Page, remarks: &[String]) {
    for remark in remarks {
        page.gap();
        page.paragraph(2, DIM, remark);
    }
}
