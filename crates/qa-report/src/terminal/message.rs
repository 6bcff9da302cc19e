//! Finds the expected and actual values in a message, as RSpec, Minitest and test-unit word it.
//!
//! What was expected is always green and what came is always red, in a diff as well.

use anstyle::Style;

use super::block::{Block, Excerpt, bounded};
use super::diff;
use crate::style::{CYAN, DIM, GREEN, PLAIN, RED, Span};
use crate::text::printable;

const HEAD: usize = 150;
const TAIL: usize = 50;
const TEST_UNIT_HINGE: &str = "> expected but was";

/// The pairs of labels that mark expected and actual values on consecutive lines.
const LABELS: [(&str, &str); 4] = [
    ("expected:", "got:"),
    ("expected ", "got "),
    ("Expected:", "Actual:"),
    ("expected collection contained:", "actual collection contained:"),
];

pub(super) fn render(block: &mut Block, indent: usize, message: &str) {
    for line in highlighted(message) {
        block.line(indent, &line);
    }
}

/// Returns a message's lines, printable and kept to size, as pieces of text with their styles.
pub fn highlighted(message: &str) -> Vec<Vec<(Style, String)>> {
    let message = printable(message);
    let excerpt = Excerpt::of(&message, HEAD, TAIL);
    let mut reader = Reader::default();
    reader.read(&excerpt.head);
    reader.lines.extend(excerpt.cut.map(|cut| vec![(DIM, cut)]));
    reader.read(&excerpt.tail);
    reader.lines
}

#[derive(Default)]
struct Reader {
    lines: Vec<Vec<Span>>,
    in_diff: bool,
}

/// A value with the words around it.
#[derive(Clone, Copy)]
struct Quoted<'a> {
    before: &'a str,
    value: &'a str,
    after: &'a str,
}

impl Reader {
    fn read(&mut self, mut lines: &[&str]) {
        while !lines.is_empty() {
            let taken =
                self.values(lines).or_else(|| self.changes(lines)).unwrap_or_else(|| self.other(lines[0]));
            lines = &lines[taken..];
        }
    }

    /// Styles a pair of expected and actual values, and returns how many lines it took.
    fn values(&mut self, lines: &[&str]) -> Option<usize> {
        let [first, second, ..] = *lines else { return None };
        let (expected, actual) = labelled(first, second).or_else(|| bracketed(first, second))?;
        let (left, right) = diff::contrast(expected.value, GREEN, actual.value, RED);
        for (quoted, value) in [(expected, left), (actual, right)] {
            self.lines.push(
                [vec![(PLAIN, quoted.before.into())], value, vec![(PLAIN, quoted.after.into())]].concat(),
            );
        }
        Some(2)
    }

    /// Styles a run of removed and added lines, and returns how many lines it took. test-unit puts `?` lines
    /// of carets among them.
    fn changes(&mut self, lines: &[&str]) -> Option<usize> {
        let is_change = |line: &str| line.starts_with(['-', '+', '?']) && !is_file_header(line);
        let block = &lines[..lines.iter().take_while(|line| self.in_diff && is_change(line)).count()];
        if block.is_empty() {
            return None;
        }
        let mut styled: Vec<_> = block.iter().map(|line| vec![(sign_style(line), bounded(line))]).collect();
        let signed = |sign| (0..block.len()).filter(move |&index| block[index].starts_with(sign));
        for (old, new) in signed('-').zip(signed('+')) {
            let (left, right) = diff::contrast(&block[old][1..], GREEN, &block[new][1..], RED);
            styled[old] = [vec![(GREEN, "-".into())], left].concat();
            styled[new] = [vec![(RED, "+".into())], right].concat();
        }
        self.lines.extend(styled);
        Some(block.len())
    }

    fn other(&mut self, line: &str) -> usize {
        let opens_diff = matches!(line, "Diff:" | "diff:" | "folded diff:") || line.starts_with("Diff for (");
        let is_hunk = line.starts_with("@@ -");
        self.in_diff |= opens_diff || is_hunk;
        let style = match line {
            _ if is_file_header(line) => sign_style(line),
            _ if is_hunk => CYAN.dimmed(),
            _ if line.starts_with("(compared using ") => DIM,
            _ => PLAIN,
        };
        let mut spans = vec![(style, bounded(line))];
        if opens_diff {
            spans.extend([(GREEN, " - expected".into()), (RED, " + actual".into())]);
        }
        self.lines.push(spans);
        1
    }
}

fn is_file_header(line: &str) -> bool {
    matches!(line, "--- expected" | "+++ actual")
}

fn sign_style(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'-') => GREEN,
        Some(b'+') => RED,
        _ => DIM,
    }
}

fn labelled<'a>(first: &'a str, second: &'a str) -> Option<(Quoted<'a>, Quoted<'a>)> {
    let after_label = |line: &'a str, label: &str| {
        // RSpec numbers aggregated failures: `1) expected: 2`.
        let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, ' ' | ')'));
        let value = unnumbered.strip_prefix(label)?.trim_start();
        Some(Quoted { before: &line[..line.len() - value.len()], value, after: "" })
    };
    LABELS.iter().find_map(|(expected, actual)| after_label(first, expected).zip(after_label(second, actual)))
}

/// Parses test-unit's `<1> expected but was` and the `<2>.` on the next line.
fn bracketed<'a>(first: &'a str, second: &'a str) -> Option<(Quoted<'a>, Quoted<'a>)> {
    let between = |line: &'a str, after: &'static str| {
        Some(Quoted { before: "<", value: line.strip_prefix('<')?.strip_suffix(after)?, after })
    };
    between(first, TEST_UNIT_HINGE).zip(between(second, ">."))
}
