//! Keeps the account of a run: gives each test its one final result, and sends every event to the sink.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use qa_tapj::{
    Attempt, Counts, Event, Exception, Kind, Note, NoteKind, Place, ProcessId, Sink, Status, Test, TestId,
    TestKey,
};

use crate::Config;
use crate::catalog::Catalog;
use crate::failure::{self, Location};
use crate::process::{Output, monotonic_microseconds};
use crate::protocol::Raised;
use crate::quarantine::Quarantine;
use crate::sources::Sources;
use crate::vetting::Vetting;

pub(crate) struct Ledger<'a> {
    pub(crate) catalog: Catalog,
    pub(crate) sources: Sources,
    pub(crate) start: Timestamp,
    pub(crate) has_started: bool,
    pub(crate) round: u32,
    pub(crate) tally: Tally,
    pub(crate) quarantine: Quarantine,
    pub(crate) vetting: Vetting,
    /// On a node, the events that wait for the build to take them.
    pub(crate) withheld: Option<Vec<Event>>,
    origin: u64,
    retries: u32,
    /// The failed attempts of tests that await a retry, by round and test.
    retrying: HashMap<(u32, usize), Test>,
    /// How often qa has retried each of them.
    retried: HashMap<(u32, usize), u32>,
    /// Every worker may meet the same broken hook, or have the same thing to say.
    hooks_seen: HashSet<(String, String, Option<String>, Option<u32>)>,
    notes_seen: HashSet<String>,
    seeds: HashMap<ProcessId, u64>,
    sink: &'a mut dyn Sink,
    unheard: bool,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) counts: Counts,
    pub(crate) flaky: u64,
    /// Results that are a file's or a hook's, not a test's.
    pub(crate) outside_tests: u64,
    /// The tests that failed in some round, and the test files to run to meet each load error again.
    pub(crate) failed: HashSet<usize>,
    pub(crate) unloaded: Vec<String>,
    /// The seed with which the first failing test ran. Rounds can differ in it.
    pub(crate) failing_seed: Option<u64>,
    /// The first failing status that an exit hook chose.
    pub(crate) hook_status: Option<i32>,
    /// Each test's latest status and microseconds.
    pub(crate) latest: Vec<Option<(Status, u64)>>,
}

/// How one attempt at a test went, as its process or its death told it.
pub(crate) struct Report {
    pub(crate) status: Status,
    pub(crate) round: u32,
    pub(crate) started: u64,
    pub(crate) finished: u64,
    pub(crate) place: Option<Place>,
    pub(crate) failure: Vec<Raised>,
    pub(crate) output: Output,
    /// For a test that had none until it ran.
    pub(crate) label: Option<String>,
}

impl Report {
    /// An error that was not timed.
    pub(crate) fn error(failure: Vec<Raised>, output: Output) -> Self {
        let now = monotonic_microseconds();
        Self {
            status: Status::Error,
            round: 0,
            started: now,
            finished: now,
            place: None,
            failure,
            output,
            label: None,
        }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum Verdict {
    Final,
    Retry,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(config: &Config, sink: &'a mut dyn Sink) -> Self {
        Self {
            catalog: Catalog::default(),
            sources: Sources::new(config.project.clone()),
            start: Timestamp::now(),
            has_started: false,
            round: 0,
            tally: Tally::default(),
            quarantine: Quarantine::default(),
            vetting: Vetting::default(),
            withheld: None,
            origin: monotonic_microseconds(),
            retries: config.retries,
            retrying: HashMap::new(),
            retried: HashMap::new(),
            hooks_seen: HashSet::new(),
            notes_seen: HashSet::new(),
            seeds: HashMap::new(),
            sink,
            unheard: false,
        }
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.has_started |= matches!(event, Event::SuiteStarted(_));
        if let Event::ProcessStarted(process) = &event {
            self.seeds.insert(process.id, process.seed);
        }
        match &mut self.withheld {
            Some(withheld) if !matches!(event, Event::SuiteStarted(_)) => withheld.push(event),
            _ => self.release(&event),
        }
    }

    pub(crate) fn release(&mut self, event: &Event) {
        self.unheard |= self.sink.record(event).is_err();
    }

    pub(crate) fn tick(&mut self) {
        self.unheard |= self.sink.tick().is_err();
    }

    /// Nobody is listening any more, so there is no point in going on.
    pub(crate) fn is_unheard(&self) -> bool {
        self.unheard
    }

    pub(crate) fn seconds_at(&self, microseconds: u64) -> f64 {
        microseconds.saturating_sub(self.origin) as f64 / 1e6
    }

    /// Says it once, however often it comes.
    pub(crate) fn note(&mut self, kind: NoteKind, text: String) {
        if self.notes_seen.insert(text.clone()) {
            self.emit(Event::Noted(Note { kind, text }));
        }
    }

    /// Passes on output that belongs to no test.
    pub(crate) fn show(&mut self, output: Output) {
        for (kind, text) in [(NoteKind::Stdout, output.stdout), (NoteKind::Stderr, output.stderr)] {
            if !text.is_empty() {
                self.emit(Event::Noted(Note { kind, text }));
            }
        }
    }

    pub(crate) fn attempt(&mut self, test: usize, report: Report) -> Verdict {
        let result = self.result(test, report);
        let retries = if self.vetting.covers(test) {
            0
        } else {
            self.retries.max(self.quarantine.retries(test, &result))
        };
        let retried = self.retried.entry((result.round, test)).or_default();
        if result.last.status.is_failure() && *retried < retries {
            *retried += 1;
            self.retrying.insert((result.round, test), result);
            return Verdict::Retry;
        }
        self.retried.remove(&(result.round, test));
        self.settle_test(test, result);
        Verdict::Final
    }

    /// A failed attempt that the suite follows with another of its own accord, as rspec-retry does.
    pub(crate) fn attempt_before_own_retry(&mut self, test: usize, report: Report) {
        let result = self.result(test, report);
        self.retrying.insert((result.round, test), result);
    }

    pub(crate) fn awaiting_retry(&self, test: usize) -> Option<&Test> {
        self.retrying.get(&(self.round, test))
    }

    /// Goes on from the failed attempts that another node made.
    pub(crate) fn resume(&mut self, test: usize, so_far: Test) {
        self.retried.insert((so_far.round, test), so_far.attempts().count() as u32);
        self.retrying.insert((so_far.round, test), so_far);
    }

    /// Another node will make them.
    pub(crate) fn forget_retries(&mut self) {
        self.retrying.clear();
        self.retried.clear();
    }

    fn result(&mut self, test: usize, mut report: Report) -> Test {
        let entry = self.catalog.get(test);
        let listing = entry.listing;
        let exception = (report.status != Status::Pass).then(|| {
            let place: Location<'_> = (&listing.file, entry.line());
            failure::report(std::mem::take(&mut report.failure), Some(place), &mut self.sources)
        });
        self.tally.latest.resize(self.catalog.len(), None);
        self.tally.latest[test] = Some((report.status, report.finished.saturating_sub(report.started)));
        let earlier =
            self.retrying.remove(&(report.round, test)).map(|so_far| so_far.attempts().cloned().collect());
        Test {
            id: entry.id().into(),
            key: self.catalog.key(test).clone(),
            kind: Kind::Test,
            groups: listing.groups.clone(),
            label: report.label.take().unwrap_or_else(|| entry.label_or_place()),
            file: Some(listing.file.clone()),
            line: Some(entry.line()).filter(|line| *line > 0),
            round: report.round,
            last: self.describe(report, exception),
            earlier: earlier.unwrap_or_default(),
            quarantined: false,
        }
    }

    fn describe(&self, report: Report, exception: Option<Exception>) -> Attempt {
        Attempt {
            status: report.status,
            start: self.seconds_at(report.started),
            duration: report.finished.saturating_sub(report.started) as f64 / 1e6,
            place: report.place,
            fingerprint: exception.as_ref().filter(|_| report.status.is_failure()).map(qa_flaky::fingerprint),
            exception,
            stdout: report.output.stdout,
            stderr: report.output.stderr,
        }
    }

    fn settle_test(&mut self, test: usize, mut result: Test) {
        // A retry that skips has not made up for the failure, nor has the suite's own retry of a vetted test.
        if (matches!(result.last.status, Status::Todo | Status::Omit)
            || (result.is_flaky() && self.vetting.covers(test)))
            && let Some(failed) = result.earlier.pop()
        {
            result.last = failed;
        }
        let unexcused = self.quarantine.judge(test, &mut result);
        self.vetting.record(test, &result);
        if result.last.status.is_failure() {
            self.tally.failed.insert(test);
            let place = result.earlier.first().unwrap_or(&result.last).place;
            let seed = place.and_then(|place| self.seeds.get(&place.process).copied());
            self.tally.failing_seed = self.tally.failing_seed.or(seed);
        }
        self.settle(result);
        unexcused.into_iter().for_each(|reason| self.note(NoteKind::Warning, reason));
    }

    fn settle(&mut self, result: Test) {
        self.tally.counts.add(result.last.status);
        self.tally.flaky += u64::from(result.is_flaky());
        self.tally.outside_tests += u64::from(result.kind != Kind::Test);
        self.emit(Event::TestFinished(Box::new(result)));
    }

    /// A failure stands if the run ends before its retry.
    pub(crate) fn settle_unretried(&mut self) {
        let mut waiting: Vec<_> = self.retrying.drain().collect();
        waiting.sort_by_key(|(test, _)| *test);
        waiting.into_iter().for_each(|((_, test), result)| self.settle_test(test, result));
    }

    /// `id` is what to run to meet it again, and `file` the one at fault, which may be a helper.
    pub(crate) fn load_error(&mut self, id: &str, file: &str, label: String, mut report: Report) {
        let exception =
            failure::report(std::mem::take(&mut report.failure), Some((file, 0)), &mut self.sources);
        self.settle(Test {
            id: TestId::from(id),
            key: TestKey::derive::<&str>(file, &[], "(load)", 0),
            kind: Kind::Load,
            label,
            file: Some(file.to_owned()),
            last: self.describe(report, Some(exception)),
            ..Test::default()
        });
    }

    /// The next error of each hook is reported again.
    pub(crate) fn forget_hook_errors(&mut self) {
        self.hooks_seen.clear();
    }

    pub(crate) fn hook_error(&mut self, label: &str, mut report: Report) {
        let exception = failure::report(std::mem::take(&mut report.failure), None, &mut self.sources);
        // A loop that timed out is caught at a different line each time.
        let line = exception.line.filter(|_| exception.class != "QA::Timeout");
        let file = exception.file.clone();
        if self.hooks_seen.insert((label.to_owned(), exception.class.clone(), file.clone(), line)) {
            self.settle(Test {
                id: TestId::from(label),
                key: TestKey::derive(file.as_deref().unwrap_or_default(), &["(hook)"], label, 0),
                kind: Kind::Hook,
                label: label.to_owned(),
                file,
                line: exception.line,
                round: self.round,
                last: self.describe(report, Some(exception)),
                ..Test::default()
            });
        }
    }
}
