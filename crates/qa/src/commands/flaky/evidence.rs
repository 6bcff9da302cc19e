//! The parts that the pages of `show`, `repro`, `diagnose` and `verify` share.

use anstyle::Style;
use qa_flaky::{Evidence, Side};
use qa_history::TestInfo;
use qa_report::{BOLD, DIM, GREEN, PLAIN, Page, RED, Terminal, TerminalOptions, badge};
use qa_tapj::{Event, Sink, Test};

const BAR_WIDTH: u32 = 12;

/// Adds the verdict as a badge, and the test's names.
pub(super) fn heading(page: &mut Page, colour: Style, verdict: &str, test: &TestInfo) {
    page.line([
        badge(colour, &verdict.to_uppercase().replace('-', " ")),
        (BOLD, format!(" {}", test.title())),
    ]);
    let names = [Some(test.id.to_string()), test.location()];
    page.paragraph(2, DIM, &names.into_iter().flatten().collect::<Vec<_>>().join(" · "));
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

/// Prints a failure as a run does, with its source and locals.
pub(super) fn print_failure(failure: Option<&Test>) {
    if let Some(test) = failure {
        // The page that follows reports any trouble with standard output.
        let _ =
            Terminal::new(TerminalOptions::default()).record(&Event::TestFinished(Box::new(test.clone())));
    }
}
