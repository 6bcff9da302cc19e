//! One result as a block on screen: what failed, why, where, and what it printed.

use anstyle::Style;
use qa_tapj::{Attempt, Exception, Kind, Related, Relation, Status, Test};

use super::page::{BOLD, DIM, Excerpt, GREEN, PLAIN, Page, RED, SEPARATOR, YELLOW, badge, bounded};
use super::{message, stack};
use crate::text::gist;
use crate::words::{self, count};

const INDENT: usize = 2;
const MOST_RELATED: usize = 20;
const OUTPUT_HEAD: usize = 30;
const OUTPUT_TAIL: usize = 70;

pub(super) fn in_full(test: &Test) -> Page {
    let mut page = heading(test);
    if let Some(exception) = &test.last.exception {
        page.gap();
        if test.last.status != Status::Fail || words::message(exception).is_empty() {
            page.line(INDENT, &[(RED.bold(), bounded(&exception.class))]);
        }
        message::render(&mut page, INDENT, words::message(exception));
        stack::render(&mut page, INDENT, exception, &[]);
        for other in exception.related.iter().take(MOST_RELATED) {
            related(&mut page, other, exception);
        }
        if let Some(more @ 1..) = exception.related.len().checked_sub(MOST_RELATED) {
            page.gap();
            page.line(INDENT, &[(DIM, format!("… {}", count(more as u64, "more exception")))]);
        }
    }
    other_attempts(&mut page, test);
    output(&mut page, &test.last);
    page.gap();
    page
}

/// For a test that has already failed in just this way, under `--runs`.
pub(super) fn again(test: &Test) -> Page {
    let mut page = heading(test);
    page.line(INDENT, &[(DIM, "The same failure as before.")]);
    page.gap();
    page
}

/// For one more test that failed of a cause which has been shown in full.
pub(super) fn in_brief(test: &Test) -> Page {
    let mut page = heading(test);
    page.line(INDENT, &[(PLAIN, gist(&words::complaint(&test.last), 200).as_str()), (DIM, " (as above)")]);
    page.gap();
    page
}

pub(super) fn only_output(test: &Test) -> Page {
    let mut page = heading(test);
    output(&mut page, &test.last);
    page.gap();
    page
}

fn heading(test: &Test) -> Page {
    let badge = match test.last.status {
        Status::Fail => badge(RED, "FAIL"),
        Status::Error => badge(RED, "ERROR"),
        Status::Pass if test.is_flaky() => badge(YELLOW, "FLAKY"),
        Status::Pass => badge(GREEN, "PASS"),
        Status::Omit if test.quarantined => badge(YELLOW, "QUARANTINED"),
        Status::Omit | Status::Todo => badge(YELLOW, "SKIP"),
    };
    let mut page = Page::default();
    page.line(0, &[badge, (PLAIN, " ".into()), (BOLD, bounded(&words::title(test)))]);
    let is_test = test.kind == Kind::Test;
    let facts = [
        is_test.then(|| bounded(test.id.as_str())).filter(|id| !id.is_empty()),
        words::location(test.file.as_deref(), test.line).filter(|_| test.kind != Kind::Load),
        (test.kind == Kind::Load).then(|| "an error outside any test".to_owned()),
        is_test.then(|| words::duration(test.last.duration)),
        (test.round > 0).then(|| format!("run {}", u64::from(test.round) + 1)),
        (!test.earlier.is_empty()).then(|| count(test.earlier.len() as u64 + 1, "attempt")),
    ];
    page.line(INDENT, &[(DIM, facts.into_iter().flatten().collect::<Vec<_>>().join(SEPARATOR))]);
    page
}

pub(super) fn is_assertion_class(class: &str) -> bool {
    ["ExpectationNotMetError", "MockExpectationError", "::Assertion", "AssertionFailedError"]
        .iter()
        .any(|ending| class.ends_with(ending))
}

fn related(page: &mut Page, Related { relation, exception }: &Related, main: &Exception) {
    let (class, shown_above) = match relation {
        Relation::Also if is_assertion_class(&exception.class) => ("", &main.frames[..]),
        Relation::Cause | Relation::Also => (exception.class.as_str(), &main.frames[..]),
        Relation::Thread => ("", &[][..]),
    };
    let class = if class.is_empty() { String::new() } else { format!(" {}", bounded(class)) };
    page.gap();
    page.line(INDENT, &[(YELLOW.bold(), words::relation(*relation)), (RED.bold(), &class)]);
    message::render(page, INDENT + 2, words::message(exception));
    stack::render(page, INDENT + 2, exception, shown_above);
}

/// Earlier attempts are worth a line only where they failed differently.
fn other_attempts(page: &mut Page, test: &Test) {
    let last = words::complaint(&test.last);
    page.gap();
    for (ordinal, attempt) in (1..).zip(&test.earlier) {
        let complaint = words::complaint(attempt);
        if complaint != last {
            page.line(INDENT, &[(YELLOW, format!("Attempt {ordinal}: ")), (PLAIN, gist(&complaint, 200))]);
        }
    }
}

fn output(page: &mut Page, attempt: &Attempt) {
    for (name, text) in [("stdout", &attempt.stdout), ("stderr", &attempt.stderr)] {
        if text.is_empty() {
            continue;
        }
        page.gap();
        page.line(INDENT, &[(BOLD, name)]);
        let mut quote = |style: Style, line: &str| {
            page.line(INDENT, &[(DIM, if line.is_empty() { "│" } else { "│ " }), (style, &bounded(line))]);
        };
        let excerpt = Excerpt::of(text, OUTPUT_HEAD, OUTPUT_TAIL);
        excerpt.head.iter().for_each(|line| quote(PLAIN, line));
        excerpt.cut.iter().for_each(|cut| quote(DIM, cut));
        excerpt.tail.iter().for_each(|line| quote(PLAIN, line));
    }
}
