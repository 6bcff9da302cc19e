//! Sorts many failures into the few causes behind them, and says which to look at first.
//!
//! A fingerprint has the whole stack in it, so one broken method gives as many as it has callers. What
//! counts here is only where the error was raised or, if that is in the test itself, what it says.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;
use qa_tapj::{Kind, Status, Test, TestId};

use super::block::{Block, bounded};
use crate::format::{self, grouped_count, number};
use crate::outcome;
use crate::style::{BOLD, CYAN, DIM, PLAIN, RED};
use crate::text::one_line_summary;

/// The fewest failures that are grouped by cause.
const MANY: usize = 5;
const MOST_CAUSES: usize = 8;
/// The number of failures after which a cause that has been shown often enough gets only one line for each
/// further test.
const FAILURES_IN_FULL: usize = 10;
const EXAMPLES_IN_FULL: usize = 3;
const GIST_COLUMNS: usize = 160;

#[derive(Default)]
pub(super) struct Causes {
    causes: IndexMap<(Kind, String), Cause>,
    failures: usize,
}

struct Cause {
    tests: HashSet<(TestId, String)>,
    files: HashSet<Option<String>>,
    complaint: String,
    /// The location where all the cause's failures were raised, if that is one place.
    place: Option<String>,
    first: TestId,
}

impl Causes {
    /// Adds a failure, and returns whether its cause has been shown in full often enough.
    pub(super) fn add(&mut self, test: &Test) -> bool {
        let exception = test.last.exception.as_ref();
        let place = exception.and_then(|raised| format::location(raised.file.as_deref(), raised.line));
        let complaint = one_line_summary(&outcome::failure_message(&test.last), GIST_COLUMNS);
        let is_in_test = exception.is_none_or(|raised| raised.file.is_none() || raised.file == test.file);
        let class = exception.map_or("", |raised| &raised.class);
        let mark = match &place {
            Some(place) if test.last.status == Status::Fail || !is_in_test => format!("{class} {place}"),
            _ => without_particulars(&complaint),
        };
        let cause = self.causes.entry((test.kind, mark)).or_insert_with(|| Cause {
            tests: HashSet::new(),
            files: HashSet::new(),
            complaint,
            place: place.clone(),
            first: test.id.clone(),
        });
        cause.place.take_if(|known| Some(&*known) != place.as_ref());
        cause.files.insert(test.file.clone());
        self.failures += usize::from(cause.tests.insert((test.id.clone(), test.key.to_string())));
        // Assertions on one line may each have other values to show.
        test.last.status == Status::Error
            && self.failures > FAILURES_IN_FULL
            && cause.tests.len() > EXAMPLES_IN_FULL
    }

    /// Renders the causes. The block is empty unless there are many failures, and some share a cause.
    pub(super) fn render(&self) -> Block {
        let mut block = Block::default();
        if self.failures < MANY || self.causes.len() == self.failures {
            return block;
        }
        // What broke outside any test has kept others from running at all.
        let mut ranked: Vec<_> = self.causes.iter().collect();
        ranked.sort_by_key(|((kind, _), cause)| (*kind == Kind::Test, Reverse(cause.tests.len())));
        let totals = format!(
            " ({}, {})",
            grouped_count(self.failures as u64, "failure"),
            grouped_count(ranked.len() as u64, "cause")
        );
        block.line(0, &[(RED.bold(), "Failures by cause"), (DIM, &totals)]);
        let width = ranked.iter().map(|(_, cause)| number(cause.tests.len() as u64).len()).max().unwrap_or(0);
        for (_, cause) in ranked.iter().take(MOST_CAUSES) {
            let times = format!("{:>width$} × ", number(cause.tests.len() as u64));
            block.line(2, &[(RED.bold(), &times), (PLAIN, &cause.complaint)]);
            block.line(width + 5, &[(DIM, cause.whereabouts())]);
        }
        if let Some(more @ 1..) = ranked.len().checked_sub(MOST_CAUSES) {
            block.line(2, &[(DIM, format!("… and {}", grouped_count(more as u64, "more cause")))]);
        }
        let ((kind, _), first) = ranked[0];
        let why = match kind {
            Kind::Test => format!(
                ": it is behind {} of the {} failures.",
                number(first.tests.len() as u64),
                number(self.failures as u64)
            ),
            _ => ": it may have kept other tests from running.".to_owned(),
        };
        let place = bounded(first.place.as_deref().unwrap_or(first.first.as_str()));
        block.gap();
        block.line(0, &[(BOLD, "Look first at "), (CYAN.bold(), &place), (PLAIN, &why)]);
        block.gap();
        block
    }
}

impl Cause {
    fn whereabouts(&self) -> String {
        let place = self.place.as_ref().map(|place| format!("at {place}"));
        let files = (self.files.len() > 1)
            .then(|| format!("in the tests of {}", grouped_count(self.files.len() as u64, "file")));
        let example = format!("{} {}", if self.tests.len() > 1 { "such as" } else { "in" }, self.first);
        bounded(&[place, files, Some(example)].into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Returns a message without its numbers, and without the objects that it inspects.
fn without_particulars(complaint: &str) -> String {
    let plain = complaint.split("#<").next().unwrap_or_default();
    let is_number = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    plain
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !is_number(word))
        .collect::<Vec<_>>()
        .join(" ")
}
