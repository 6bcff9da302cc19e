//! A run to import: one report, or one build's reports joined.

use std::collections::HashMap;

use itertools::Itertools;
use qa_tapj::{Counts, Ending, Event, Final, RunId, Suite, Test, TestKey};

use crate::FileProblem;
use crate::scanned::{ScannedReport, run_id};

/// The user's choices for an import.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether all the reports belong to one build.
    pub one_run: bool,
    /// The label that replaces a report's own.
    pub label: Option<String>,
    /// The coderef that replaces a report's own.
    pub coderef: Option<String>,
}

#[derive(Debug)]
pub struct ImportedRun {
    suite: Suite,
    /// The run's reports, oldest first. There is at least one.
    parts: Vec<ScannedReport>,
}

impl ImportedRun {
    pub(crate) fn of(parts: Vec<ScannedReport>, options: &Options, warnings: &mut Vec<FileProblem>) -> Self {
        let mut suite = parts[0].suite.clone();
        for ScannedReport { path, suite: other, .. } in &parts[1..] {
            let (ours, theirs) = (&suite.environment, &other.environment);
            let comparable = (&suite.coderef, &ours.ruby) == (&other.coderef, &theirs.ruby)
                && (options.label.is_some() || suite.label == other.label)
                && ours.database.as_ref().zip(theirs.database.as_ref()).is_none_or(|(one, two)| one == two);
            // Otherwise a test that was fixed between two files would look flaky.
            if !comparable && suite.coderef.take().is_some() && options.coderef.is_none() {
                let cause = "its coderef, label or environment is not that of the run's first file";
                warnings.push(FileProblem::new(path, cause).adding("the joined run has no coderef"));
            }
            suite.environment.gems.extend(other.environment.gems.clone());
            suite.environment.database = suite.environment.database.or(other.environment.database.clone());
            suite.planned = suite.planned.zip(other.planned).map(|(one, two)| one.saturating_add(two));
            suite.seed = suite.seed.filter(|&seed| other.seed == Some(seed));
        }
        suite.run = joined_id(&parts, options);
        suite.label = options.label.clone().or(suite.label);
        suite.coderef = options.coderef.clone().or(suite.coderef);
        Self { suite, parts }
    }

    /// The run's suite. Its `run` is the same whenever the same reports are
    /// imported.
    pub fn suite(&self) -> &Suite {
        &self.suite
    }

    /// Whether the run's stream stops early, so that [`read`](Self::read) gives no `SuiteFinished`.
    pub fn is_cut(&self) -> bool {
        self.parts.iter().any(|part| part.cut)
    }

    /// Passes on the events that follow the suite's start: the results with their keys, ids and fingerprints, and
    /// `SuiteFinished`. It fails if a file changed or went away after the scan.
    pub fn read(&self, mut on_event: impl FnMut(Event)) -> Result<(), FileProblem> {
        let mut merger = Merger { reports: self.parts.len(), ..Merger::default() };
        for part in &self.parts {
            merger.begin(part.suite.start.duration_since(self.suite.start).as_secs_f64());
            let end = part.read(|mut event| {
                merger.shift(&mut event);
                on_event(event);
            });
            merger.finish(end.map_err(|fault| fault.at(&part.path))?.unwrap_or_default());
        }
        if !self.is_cut() {
            let end = Final { counts: merger.counts, ..merger.end.unwrap_or_default() };
            on_event(Event::SuiteFinished(Box::new(end)));
        }
        Ok(())
    }
}

/// The id of the run that `parts` make. A label or coderef is part of the id, so that a report imported
/// without one can be imported again with one.
fn joined_id(parts: &[ScannedReport], options: &Options) -> RunId {
    if let [part] = parts
        && (part.own || options.label.is_none() && options.coderef.is_none())
    {
        return part.suite.run.clone();
    }
    let ids = parts.iter().map(|part| part.suite.run.as_str()).sorted();
    let given = [&options.label, &options.coderef].map(|option| option.as_deref().unwrap_or_default());
    run_id(given.into_iter().chain(ids))
}

/// The state of merging reports into one run. It shifts each report's times, processes and rounds to follow
/// those of the reports before it.
#[derive(Default)]
struct Merger {
    delay: f64,
    processes_before: u32,
    last_process: u32,
    /// The rounds that each test has used. A test that is in several reports ran several times.
    rounds: HashMap<TestKey, Rounds>,
    report: usize,
    reports: usize,
    counts: Counts,
    end: Option<Final>,
}

#[derive(Default)]
struct Rounds {
    /// The latest report that has the test.
    report: usize,
    /// The number of rounds that the reports before `report` used.
    before: u32,
    taken: u32,
}

impl Merger {
    fn begin(&mut self, delay: f64) {
        self.delay = delay;
        self.processes_before = self.last_process;
        self.report += 1;
    }

    fn shift(&mut self, event: &mut Event) {
        match event {
            Event::ProcessStarted(process) => {
                for id in [&mut process.id].into_iter().chain(&mut process.warmed_like) {
                    self.renumber(&mut id.0);
                }
            }
            Event::TestFinished(test) => {
                self.counts.add(test.last.status);
                if self.reports > 1 {
                    self.follow_earlier_rounds(test);
                }
                for attempt in test.attempts_mut() {
                    attempt.start += self.delay;
                    if let Some(place) = &mut attempt.place {
                        self.renumber(&mut place.process.0);
                    }
                }
            }
            _ => {}
        }
    }

    fn follow_earlier_rounds(&mut self, test: &mut Test) {
        let rounds = self.rounds.entry(test.key.clone()).or_default();
        if rounds.report != self.report {
            (rounds.report, rounds.before) = (self.report, rounds.taken);
        }
        test.round = test.round.saturating_add(rounds.before);
        rounds.taken = rounds.taken.max(test.round.saturating_add(1));
    }

    fn renumber(&mut self, process: &mut u32) {
        *process = process.saturating_add(self.processes_before);
        self.last_process = self.last_process.max(*process);
    }

    fn finish(&mut self, end: Final) {
        let Some(joined) = &mut self.end else {
            self.end = Some(end);
            return;
        };
        joined.time = joined.time.max(self.delay + end.time);
        joined.flaky = joined.flaky.saturating_add(end.flaky);
        joined.not_run = joined.not_run.saturating_add(end.not_run);
        joined.exit_code = joined.exit_code.max(end.exit_code);
        joined.code_changed |= end.code_changed;
        joined.rerun = None;
        if joined.ending == Ending::Complete {
            joined.ending = end.ending;
        }
    }
}
