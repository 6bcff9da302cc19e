//! How far the run has come: as a live display, or as an occasional line for a log.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use qa_tapj::{Counts, Kind, Running, Suite, Test, WorkerId};
use unicode_width::UnicodeWidthStr;

use super::block::{Block, SEPARATOR};
use super::screen::Size;
use crate::format::{clock, grouped_count, number};
use crate::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, Span, YELLOW};
use crate::text::{fit, one_line_summary};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SLOW: Duration = Duration::from_secs(2);
const LINE_INTERVAL: Duration = Duration::from_secs(15);
/// How long a finished test stays in its row. Without that, the row would blink between quick tests.
const LINGER: Duration = Duration::from_millis(500);
const MOST_ROWS: usize = 16;
/// Room for the counts and the time left, which matter more than the bar.
const COLUMNS_OF_TEXT: usize = 56;

pub(super) struct Progress {
    phase: Phase,
    /// When the phase began.
    since: Instant,
    last_line: Instant,
    counts: Counts,
    tests_done: u64,
    flaky: u64,
    workers: BTreeMap<WorkerId, Activity>,
}

#[derive(Clone, Copy)]
enum Phase {
    Loading,
    Running { planned: Option<u64> },
}

struct Activity {
    name: String,
    since: Instant,
    finished: bool,
}

impl Progress {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            phase: Phase::Loading,
            since: now,
            last_line: now,
            counts: Counts::default(),
            tests_done: 0,
            flaky: 0,
            workers: BTreeMap::new(),
        }
    }

    pub(super) fn start(&mut self, suite: &Suite, now: Instant) {
        *self = Self { phase: Phase::Running { planned: suite.planned }, ..Self::new(now) };
    }

    pub(super) fn started(&mut self, running: &Running, now: Instant) {
        self.workers
            .insert(running.worker, Activity { name: running.name.clone(), since: now, finished: false });
    }

    pub(super) fn finished(&mut self, test: &Test) {
        self.counts.add(test.last.status);
        self.tests_done += u64::from(test.kind == Kind::Test);
        self.flaky += u64::from(test.is_flaky());
        if let Some(activity) = test.last.place.and_then(|place| self.workers.get_mut(&place.worker)) {
            activity.finished = true;
        }
    }

    pub(super) fn line_if_due(&mut self, now: Instant) -> Option<Block> {
        if now - self.last_line < LINE_INTERVAL {
            return None;
        }
        self.last_line = now;
        let mut spans = vec![(DIM, format!("[{}] ", clock((now - self.since).as_secs())))];
        match self.phase {
            Phase::Loading => spans.push((PLAIN, "loading".into())),
            Phase::Running { planned } => spans.extend(self.status(planned, now)),
        }
        let mut block = Block::default();
        block.line(0, &spans);
        Some(block)
    }

    pub(super) fn live(&self, size: Size, now: Instant) -> Block {
        let mut block = Block::default();
        // Terminals differ on what writing to the last column does.
        let columns = size.columns.saturating_sub(1);
        let rows = (size.rows / 2).min(MOST_ROWS);
        let mut lines = vec![self.headline(columns, now)];
        lines.extend(self.worker_rows(rows.saturating_sub(1), columns, now));
        for line in lines.into_iter().take(rows) {
            block.line(0, &clipped(line, columns));
        }
        block
    }

    fn headline(&self, columns: usize, now: Instant) -> Vec<Span> {
        let elapsed = now - self.since;
        let frame = (elapsed.as_millis() / 100) as usize % SPINNER.len();
        let mut spans = vec![(CYAN, format!("{} ", SPINNER[frame]))];
        match self.phase {
            Phase::Loading => {
                spans.push((PLAIN, "loading".into()));
                spans.extend((elapsed >= SLOW).then(|| (DIM, format!(" {}", clock(elapsed.as_secs())))));
            }
            Phase::Running { planned } => {
                let width = columns.saturating_sub(COLUMNS_OF_TEXT).clamp(8, 40);
                if let Some(planned) = planned.filter(|&planned| planned > 0 && columns >= 40) {
                    let filled = (self.tests_done.min(planned) * width as u64 / planned) as usize;
                    let colour = if self.counts.failures() > 0 { RED } else { CYAN };
                    spans.extend([(colour, "━".repeat(filled)), (DIM, "─".repeat(width - filled) + " ")]);
                }
                spans.extend(self.status(planned, now));
            }
        }
        spans
    }

    fn status(&self, planned: Option<u64>, now: Instant) -> Vec<Span> {
        let mut spans = vec![(BOLD, number(self.tests_done))];
        spans.push(
            planned.map_or((GREEN, " done".into()), |planned| (PLAIN, format!("/{}", number(planned)))),
        );
        let tallies = [
            (RED.bold(), self.counts.failures(), "failed"),
            (YELLOW, self.flaky, "flaky"),
            (YELLOW, self.counts.todo + self.counts.omit, "skipped"),
        ];
        let tallies = tallies.into_iter().filter(|&(_, tally, _)| tally > 0);
        let parts = tallies.map(|(style, tally, word)| (style, format!("{} {word}", number(tally))));
        let left = planned.and_then(|planned| self.time_left(planned, now)).map(|left| (DIM, left));
        spans.extend(parts.chain(left).flat_map(|part| [(DIM, SEPARATOR.into()), part]));
        spans
    }

    /// Estimates the time left at the pace so far, once there is enough of a pace to go by.
    fn time_left(&self, planned: u64, now: Instant) -> Option<String> {
        let elapsed = (now - self.since).as_secs_f64();
        let remaining = planned.checked_sub(self.tests_done).filter(|&remaining| remaining > 0)?;
        if elapsed < 1.0 || self.tests_done < (planned / 100).clamp(1, 50) {
            return None;
        }
        let seconds = (elapsed * remaining as f64 / self.tests_done as f64).ceil() as u64;
        Some(format!("{} left", clock(if seconds > 60 { seconds.next_multiple_of(5) } else { seconds })))
    }

    fn worker_rows(&self, room: usize, columns: usize, now: Instant) -> Vec<Vec<Span>> {
        let mut shown: Vec<_> = self.workers.iter().collect();
        if shown.len() > room {
            // Slow tests are the ones worth a row.
            shown.sort_by_key(|(_, activity)| activity.finished || now - activity.since < SLOW);
            shown.truncate(room.saturating_sub(1));
            shown.sort_by_key(|(worker, _)| **worker);
        }
        let hidden = self.workers.len() - shown.len();
        let digits = self.workers.keys().next_back().map_or(1, |worker| worker.0.to_string().len());
        let row = |(worker, activity): (&WorkerId, &Activity)| {
            let (age, label) = (now - activity.since, format!("  {:>digits$} ", worker.0));
            if activity.finished && age > LINGER {
                return vec![(DIM, label + "–")];
            }
            let time = if age >= SLOW { format!(" {}", clock(age.as_secs())) } else { String::new() };
            let name = one_line_summary(&activity.name, columns.saturating_sub(label.len() + time.len()));
            vec![(DIM, label), (if age >= SLOW { PLAIN } else { DIM }, name), (YELLOW, time)]
        };
        let more =
            (hidden > 0).then(|| vec![(DIM, format!("  … {}", grouped_count(hidden as u64, "more worker")))]);
        shown.into_iter().map(row).chain(more).collect()
    }
}

fn clipped(mut spans: Vec<Span>, mut columns: usize) -> Vec<Span> {
    for (_, text) in &mut spans {
        *text = fit(text, columns).into_owned();
        columns = columns.saturating_sub(text.width());
    }
    spans
}
