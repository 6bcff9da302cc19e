//! The end of a report: what is worth a second look, the verdict, and the command to type next.

use std::collections::HashSet;
use std::hash::BuildHasher;

use indexmap::IndexMap;
use qa_suite::Framework;
use qa_tapj::{Ending, Final, Kind, Status, Suite, Test, TestId};
use unicode_width::UnicodeWidthStr;

use super::block::{Block, SEPARATOR, bounded};
use super::failure::is_assertion_class;
use super::snails::Snails;
use crate::format::{self, grouped_count, number};
use crate::outcome;
use crate::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, Span, YELLOW, badge};
use crate::text::{fit, one_line_summary, pasteable};

const MOST_FAILED: usize = 15;
const MOST_FLAKY: usize = 100;
const NAME_COLUMNS: usize = 300;
const GIST_COLUMNS: usize = 160;

#[derive(Default)]
pub(super) struct Summary {
    seed: Option<u64>,
    framework: Option<Framework>,
    shard: Option<String>,
    rounds: u64,
    outside_tests: u64,
    failed: List,
    flaky: List,
    quarantined: List,
    excused: u64,
    /// A hash of each test and the way it failed.
    seen: HashSet<u64>,
    snails: Snails,
}

pub(super) enum Recurrence {
    New,
    /// The same test failed in the same way in another round.
    Repeated,
}

/// The first few tests of a kind, each once however many rounds it appears in.
#[derive(Default)]
struct List {
    entries: IndexMap<(TestId, String), Entry>,
    unlisted: u64,
}

struct Entry {
    times: u64,
    location: Option<String>,
    complaint: String,
}

impl List {
    /// Adds a test, unless it is already listed. So an entry describes the test's first failure.
    fn add(&mut self, test: &Test, limit: usize) {
        let key = (test.id.clone(), one_line_summary(&outcome::title(test), NAME_COLUMNS));
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.times += 1;
        } else if self.entries.len() < limit {
            let attempt = test.earlier.first().filter(|_| test.is_flaky()).unwrap_or(&test.last);
            let raised_at =
                attempt.exception.as_ref().and_then(|e| format::location(e.file.as_deref(), e.line));
            let location = raised_at.or_else(|| format::location(test.file.as_deref(), test.line));
            // A quarantined failure's status no longer tells that its class is not worth showing.
            let assertion =
                attempt.exception.as_ref().filter(|e| test.quarantined && is_assertion_class(&e.class));
            let complaint = assertion
                .map_or_else(|| outcome::failure_message(attempt), |e| outcome::message(e).to_owned());
            let complaint = one_line_summary(&complaint, GIST_COLUMNS);
            self.entries.insert(key, Entry { times: 1, location, complaint });
        } else {
            self.unlisted += 1;
        }
    }

    fn close(&self, block: &mut Block) {
        if self.unlisted > 0 {
            block.line(2, &[(DIM, format!("… and {} more", number(self.unlisted)))]);
        }
        block.gap();
    }
}

impl Summary {
    pub(super) fn start(&mut self, suite: &Suite) {
        self.seed = suite.seed;
        self.framework = Framework::of(suite);
        self.shard = suite
            .settings
            .get("shard")
            .and_then(|shard| shard.as_str())
            .map(|shard| one_line_summary(shard, 20));
    }

    pub(super) fn add(&mut self, test: &Test) -> Recurrence {
        self.rounds = self.rounds.max(u64::from(test.round) + 1);
        match (test.kind, test.last.status) {
            (Kind::Load | Kind::Hook, status) => self.outside_tests += u64::from(status == Status::Error),
            (Kind::Test, Status::Omit | Status::Todo) => {}
            (Kind::Test, _) => self.snails.add(test),
        }
        if test.is_flaky() {
            self.flaky.add(test, MOST_FLAKY);
        }
        if test.quarantined {
            self.excused += 1;
            self.quarantined.add(test, usize::MAX);
        }
        if !test.last.status.is_failure() {
            return Recurrence::New;
        }
        self.failed.add(test, MOST_FAILED);
        let last = &test.last;
        let way = (
            &test.id,
            &test.key,
            &last.fingerprint,
            outcome::failure_message(last),
            &last.stdout,
            &last.stderr,
        );
        let is_new = self.seen.insert(self.seen.hasher().hash_one(way));
        if is_new || self.rounds == 1 { Recurrence::New } else { Recurrence::Repeated }
    }

    /// Renders the tests that deserve a look though they may have passed.
    pub(super) fn remarks(&self, quiet: bool) -> Block {
        let mut block = Block::default();
        if !quiet {
            self.snails(&mut block);
        }
        self.forgiven(&mut block, &self.flaky, ["Flaky", " (failed, then passed on a retry)", "↻ "]);
        let explanation = " (failed in a known way, then passed; --quarantine=false shows it in full)";
        self.forgiven(&mut block, &self.quarantined, ["Quarantined", explanation, "⚑ "]);
        block
    }

    /// Renders a line for each failure, cut to `columns` if the screen has a width.
    pub(super) fn recap(&self, columns: Option<usize>) -> Block {
        let mut block = Block::default();
        block.line(0, &[(RED.bold(), "Failures")]);
        for ((id, name), entry) in &self.failed.entries {
            let (id, times) = (beside(name, id), self.times(entry));
            let room = columns.map_or(usize::MAX, |all| all.saturating_sub(id.width() + times.width() + 5));
            block.line(2, &[(RED, "✗ "), (PLAIN, &fit(name, room.max(30))), (RED, &times), (DIM, &id)]);
        }
        self.failed.close(&mut block);
        block
    }

    pub(super) fn verdict(&self, end: &Final) -> Block {
        let mut block = Block::default();
        block.line(0, &self.totals(end));
        if let Some(caveat) = outcome::caveat(end) {
            block.line(0, &[(if end.counts.failures() > 0 { YELLOW } else { RED }, caveat)]);
        }
        if let Some(command) = &end.rerun {
            block.gap();
            block.line(0, &[(DIM, "Rerun the failures:")]);
            block.line(0, &[(CYAN.bold(), pasteable(command))]);
        }
        block
    }

    fn times(&self, entry: &Entry) -> String {
        match self.rounds {
            0 | 1 => String::new(),
            rounds => format!(" ({} of {} runs)", number(entry.times), number(rounds)),
        }
    }

    fn forgiven(&self, block: &mut Block, list: &List, [heading, explanation, mark]: [&str; 3]) {
        if list.entries.is_empty() {
            return;
        }
        block.line(0, &[(YELLOW.bold(), heading), (DIM, explanation)]);
        for ((id, name), entry) in &list.entries {
            let id = beside(name, id);
            block.line(2, &[(YELLOW, mark), (PLAIN, name), (YELLOW, &self.times(entry)), (DIM, &id)]);
            let location = entry.location.as_ref().map(|location| format!("{location}: "));
            block.line(4, &[(DIM, location.unwrap_or_default()), (PLAIN, entry.complaint.clone())]);
        }
        list.close(block);
    }

    fn snails(&self, block: &mut Block) {
        let snails: Vec<_> =
            self.snails.found().map(|snail| (format::duration(snail.seconds), snail)).collect();
        let Some(width) = snails.iter().map(|(time, _)| time.len()).max() else { return };
        block.line(0, &[(BOLD, "Much slower than the rest")]);
        for (time, snail) in snails {
            let (name, id) = (one_line_summary(&snail.name, NAME_COLUMNS), beside(&snail.name, &snail.id));
            let id = if self.snails.may_be_setup(snail) {
                id + " (ran first, so this includes any set-up)"
            } else {
                id
            };
            block.line(2, &[(YELLOW, format!("🐌 {time:>width$} ")), (PLAIN, name), (DIM, id)]);
        }
        block.gap();
    }

    fn totals(&self, end: &Final) -> Vec<Span> {
        let (counts, green) = (&end.counts, end.is_green());
        let verdict = match end.ending {
            _ if green => badge(GREEN, "PASSED"),
            Ending::Interrupted => badge(RED, "INTERRUPTED"),
            _ if end.found_no_tests() => badge(RED, "NO TESTS"),
            _ => badge(RED, "FAILED"),
        };
        let outside = self.outside_tests.min(counts.error);
        let tally = |value: u64, word: &str| (value > 0).then(|| format!("{} {word}", number(value)));
        let errors = |value: u64, place: &str| (value > 0).then(|| grouped_count(value, "error") + place);
        let todo = self.framework.map_or("skipped", |framework| framework.facts().todo_word);
        let parts = [
            (
                if green { GREEN.bold() } else { PLAIN },
                tally(counts.pass.saturating_sub(end.flaky), "passed"),
            ),
            (RED.bold(), tally(counts.fail, "failed")),
            (RED.bold(), errors(counts.error - outside, "")),
            (RED.bold(), errors(outside, " outside tests")),
            (YELLOW, tally(end.flaky, "flaky")),
            (YELLOW, tally(self.excused, "quarantined")),
            (YELLOW, tally(counts.todo, todo)),
            (YELLOW, tally(counts.omit.saturating_sub(self.excused), "omitted")),
            (YELLOW.bold(), tally(end.not_run, "not run")),
        ];
        let total = counts.total.saturating_sub(outside) + end.not_run;
        let total = match self.rounds {
            0 | 1 => grouped_count(total, "test"),
            rounds => format!("{} over {}", grouped_count(total, "result"), grouped_count(rounds, "run")),
        };
        let mut spans = vec![verdict, (PLAIN, " ".into()), (BOLD, total)];
        let parts = parts.into_iter().filter_map(|(style, text)| Some((style, text?)));
        for (index, part) in parts.enumerate() {
            spans.extend([(PLAIN, if index == 0 { ": " } else { ", " }.into()), part]);
        }
        let emptiness = if green && counts.total == 0 { " is empty" } else { "" };
        spans.extend(self.shard.iter().map(|shard| (PLAIN, format!("{SEPARATOR}shard {shard}{emptiness}"))));
        spans.push((DIM, format!("{SEPARATOR}{}", format::duration(end.time))));
        spans.extend(self.seed.map(|seed| (DIM, format!("{SEPARATOR}seed {seed}"))));
        spans
    }
}

/// Returns an id to follow a name, unless it only repeats it, as `ATest#test_b` does.
fn beside(name: &str, id: &TestId) -> String {
    if name.starts_with(&id.as_str().replacen('#', " ", 1)) {
        String::new()
    } else {
        format!("  {}", bounded(id.as_str()))
    }
}
