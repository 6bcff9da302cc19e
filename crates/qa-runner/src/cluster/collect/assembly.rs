//! Makes one run of a build's log. It trusts nobody's count: it ticks each result off the list of tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;

use qa_redis::{Entry, Standing, Ticket};
use qa_tapj::probe::{Covered, Probe};
use qa_tapj::{Ending, Event, Final, Kind, Note, NoteKind, ProcessId, Suite, Test, TestKey};

use super::nodes::Nodes;
use super::stand_ins;
use crate::ProbeSettings;
use crate::cluster::charter::{Charter, SharedUnit};
use crate::cluster::parcel::{self, Parcel};
use crate::cluster::{UNABLE, count};
use crate::run::{FAILED, NO_TESTS};

const MOST_LISTED: usize = 1000;

pub(super) enum Outcome {
    /// It is over, or no node is left.
    Ended(Standing),
    Lost(String),
    Interrupted(i32),
}

pub(super) struct Assembly<'a> {
    charter: &'a Charter,
    positions: HashMap<&'a TestKey, usize>,
    /// By round and position.
    finished: HashSet<(u32, usize)>,
    failed: BTreeSet<usize>,
    /// Every node may meet the same broken file or hook, or have the same thing to say.
    errors_seen: HashSet<(TestKey, String, Option<u32>)>,
    notes_seen: HashSet<(NoteKind, String)>,
    unloaded: Vec<String>,
    nodes: Nodes,
    seeds: HashMap<ProcessId, u64>,
    /// That of the build, and that of its first failure.
    seed: (Option<u64>, Option<u64>),
    wanted: ProbeSettings,
    end: Final,
    has_surplus: bool,
    has_departure: bool,
    is_broken: bool,
    events: Vec<Event>,
}

impl<'a> Assembly<'a> {
    pub(super) fn new(charter: &'a Charter, suite: Suite, wanted: ProbeSettings) -> Self {
        Self {
            charter,
            positions: charter
                .tests
                .iter()
                .enumerate()
                .map(|(position, test)| (&test.key, position))
                .collect(),
            finished: HashSet::new(),
            failed: BTreeSet::new(),
            errors_seen: HashSet::new(),
            notes_seen: HashSet::new(),
            unloaded: Vec::new(),
            nodes: Nodes::default(),
            seeds: HashMap::new(),
            seed: (suite.seed, None),
            wanted,
            end: Final::default(),
            has_surplus: false,
            has_departure: false,
            is_broken: false,
            events: vec![Event::SuiteStarted(Box::new(suite))],
        }
    }

    pub(super) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The last node to leave did so because its suite failed to go on.
    pub(super) fn is_broken(&self) -> bool {
        self.is_broken && self.end.counts.failures() > 0
    }

    pub(super) fn add(&mut self, entry: Entry) -> io::Result<()> {
        match entry {
            Entry::Reported { node, report } => self.report(node, parcel::unpack(&report)?),
            Entry::Condemned { round, ticket } => self.condemn(round, &ticket)?,
            entry => {
                if let Entry::Left { departure, .. } = &entry {
                    (self.has_departure, self.is_broken) = (true, departure.is_broken);
                    self.end.code_changed |= departure.code_changed;
                }
                let note = self.nodes.hear(entry);
                self.events.extend(note.map(Event::Noted));
            }
        }
        Ok(())
    }

    pub(super) fn warn(&mut self, text: String) {
        self.events.push(Event::Noted(Note { kind: NoteKind::Warning, text }));
    }

    fn report(&mut self, node: u32, Parcel { events, probes }: Parcel) {
        for mut event in events {
            self.nodes.translate(node, &mut event);
            match event {
                Event::TestFinished(test) if test.kind == Kind::Test => {
                    self.stand_in_for_probes(&test, &probes);
                    self.add_test(*test);
                }
                Event::TestFinished(error) => self.add_error(*error),
                Event::Noted(note) => self.note(note),
                Event::ProcessStarted(ref process) => {
                    self.seeds.insert(process.id, process.seed);
                    self.events.push(event);
                }
                event => self.events.push(event),
            }
        }
    }

    fn note(&mut self, note: Note) {
        // Advice differs from node to node in its figures alone.
        let is_figure = |character: char| note.kind == NoteKind::Info && character.is_ascii_digit();
        if self.notes_seen.insert((note.kind, note.text.replace(is_figure, ""))) {
            self.events.push(Event::Noted(note));
        }
    }

    fn stand_in_for_probes(&mut self, test: &Test, taken: &ProbeSettings) {
        if self.wanted.coverage && !taken.coverage {
            self.events.push(Event::Probed(Probe::Covered(Covered::Abandoned)));
        }
        let sample = (self.wanted.samples && !taken.samples).then(|| stand_ins::sample(test));
        let slices = stand_ins::slices(test).filter(|_| self.wanted.trace && !taken.trace);
        let before = self.events.len();
        self.events.extend(sample.into_iter().chain(slices).map(Event::Probed));
        if self.events.len() > before {
            let text = "nodes that began before `qa collect` did not look inside their tests, so graphs and \
                        traces have only each test's time. Start it first, or give the nodes the same --save flags.";
            self.note(Note { kind: NoteKind::Info, text: text.to_owned() });
        }
    }

    fn condemn(&mut self, round: u32, ticket: &Ticket) -> io::Result<()> {
        let charter = self.charter;
        for key in SharedUnit::read(ticket)?.0.tests {
            let position = self.positions.get(&key).ok_or(io::Error::other("an unknown test"))?;
            self.add_test(stand_ins::condemned(&charter.tests[*position], round, self.end.time));
        }
        Ok(())
    }

    fn add_test(&mut self, test: Test) {
        let position = self.positions.get(&test.key).copied();
        let expected = position.filter(|position| test.round < self.charter.tests[*position].rounds);
        let Some(position) = expected.filter(|position| self.finished.insert((test.round, *position))) else {
            self.has_surplus = true;
            return self.warn(format!("{} has one result too many, so the build cannot be trusted", test.id));
        };
        if test.last.status.is_failure() {
            self.failed.insert(position);
            let place = test.attempts().find_map(|attempt| attempt.place);
            self.seed.1 = self.seed.1.or(place.and_then(|place| self.seeds.get(&place.process).copied()));
        }
        self.settle(test);
    }

    fn add_error(&mut self, error: Test) {
        let class =
            error.last.exception.as_ref().map(|exception| exception.class.clone()).unwrap_or_default();
        // A loop that timed out is caught at a different line each time.
        let line = error.line.filter(|_| class != "QA::Timeout");
        if self.errors_seen.insert((error.key.clone(), class, line)) {
            let is_its = |file: &&String| error.kind == Kind::Load && *file == error.id.as_str();
            self.unloaded.extend(self.charter.unloaded.iter().find(is_its).cloned());
            self.settle(error);
        }
    }

    fn settle(&mut self, result: Test) {
        self.end.counts.add(result.last.status);
        self.end.flaky += u64::from(result.is_flaky());
        self.end.time = self.end.time.max(result.last.start + result.last.duration);
        self.events.push(Event::TestFinished(Box::new(result)));
    }

    /// Returns the exit status.
    pub(super) fn finish(&mut self, outcome: Outcome) -> u8 {
        let planned: u64 = self.charter.tests.iter().map(|test| u64::from(test.rounds)).sum();
        let not_run = planned - self.finished.len() as u64;
        let (ending, status) = match outcome {
            Outcome::Interrupted(signal) => (Ending::Interrupted, 128 + signal),
            Outcome::Lost(why) => {
                self.warn(why);
                self.list_missing(not_run, "");
                (Ending::Aborted, UNABLE)
            }
            Outcome::Ended(standing) => {
                let is_red =
                    standing.is_red || self.end.counts.failures() > 0 || not_run > 0 || self.has_surplus;
                let status = match standing.status {
                    0 if is_red => FAILED,
                    0 if planned == 0 && !self.has_departure => NO_TESTS,
                    chosen => chosen,
                };
                if not_run > 0 && standing.is_halted {
                    (Ending::FailedFast, status)
                } else {
                    self.list_missing(not_run, if standing.is_done { "" } else { "no node is left, and " });
                    (if not_run > 0 || self.has_surplus { Ending::Aborted } else { Ending::Complete }, status)
                }
            }
        };
        let failed = self.failed.iter().map(|position| &self.charter.tests[*position]);
        let failed: Vec<_> = failed.map(|test| (test.home.as_str(), test.id.to_string())).collect();
        let outside_tests = self.end.counts.total - self.finished.len() as u64;
        let rerun =
            self.charter.rerun.command(failed, &self.unloaded, outside_tests, self.seed.1.or(self.seed.0));
        let exit_code = u8::try_from(status).unwrap_or(u8::MAX);
        let end = Final { not_run, ending, exit_code, rerun, ..self.end.clone() };
        self.events.push(Event::SuiteFinished(Box::new(end)));
        exit_code
    }

    fn list_missing(&mut self, missing: u64, reason: &str) {
        if missing == 0 {
            return;
        }
        let lacks =
            |position: usize, rounds| (0..rounds).any(|round| !self.finished.contains(&(round, position)));
        let tests: Vec<_> = self
            .charter
            .tests
            .iter()
            .enumerate()
            .filter(|(position, test)| lacks(*position, test.rounds))
            .collect();
        let mut text = format!("{reason}the result of {} is missing:", count(tests.len() as u64, "test"));
        for (_, test) in tests.iter().take(MOST_LISTED) {
            text += &format!("\n  {}  {}", test.id, Test::join_name(&test.groups, &test.label));
        }
        text.extend(
            (tests.len() > MOST_LISTED).then(|| format!("\n  and {} more", tests.len() - MOST_LISTED)),
        );
        self.warn(text);
    }
}
