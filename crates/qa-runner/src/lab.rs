//! Boots a suite once, and runs trials in it for as long as the caller has questions.

use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;

use qa_tapj::{Event, Kind, Note, Sink, Test, TestKey};

use crate::boot::{self, Boot};
use crate::dispatch::{self, Work};
use crate::listing::{self, Listed};
use crate::mode::{Isolation, Mode};
use crate::process::Peer;
use crate::queue::Queue;
use crate::script::{self, ScriptQueue, Trial};
use crate::session::Session;
use crate::{Config, Error, Preload, Squash, conclude, load_errors};

pub struct Lab<'s, 'a> {
    session: &'s mut Session<'a>,
    boot: Boot,
    loader: Option<Peer>,
    selected: Vec<usize>,
    mode: Mode,
    events: Events,
    load_errors: Vec<Test>,
}

/// What a caller hears while trials run.
pub enum Sighting<'a> {
    /// A test's result in the trial at this position.
    Result(usize, &'a Test),
    /// Time has passed.
    Tick,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// For each trial, the results of its tests that ran, in order.
    pub trials: Vec<Vec<Test>>,
    /// Each hook that failed outside a test.
    pub errors: Vec<Test>,
    pub notes: Vec<Note>,
    /// The tests that were asked for, but are not in the suite.
    pub missing: Vec<TestKey>,
    /// The user has sent this signal, and no more trials will run.
    pub interruption: Option<i32>,
}

/// Lends `experiment` a lab with the tests that `config` selects, and up to its number of jobs.
/// Nothing is reported, retried or archived.
pub fn with_lab<T>(config: &Config, experiment: impl FnOnce(&mut Lab<'_, '_>) -> T) -> Result<T, Error> {
    let config = Config { squash: Some(Squash::File), retries: 0, terminal: false, ..config.clone() };
    let mut events = Events::default();
    let shared = events.clone();
    let mut session = Session::open(&config, &mut events)?;
    let (mut boot, loader, selected) = boot::discover(&mut session)?;
    let (mut mode, _) = Mode::decide(&config, &boot.survey, config.jobs.get());
    // What one trial leaves in a database or folder must not reach the next, if the suite's hooks clear it.
    if mode.isolation == Isolation::Child {
        mode.isolation = Isolation::ChildWithSuiteHooks;
    }
    let loader = match loader {
        Some(loader) => boot::prepare(&mut boot, loader, mode.jobs, &mut session)?,
        None => None,
    };
    session.ledger.has_started = true;
    load_errors::report(&mut boot, &mut session.ledger);
    let load_errors = shared.0.take().into_iter().filter_map(into_test).collect();

    let mut lab = Lab { session: &mut session, boot, loader, selected, mode, events: shared, load_errors };
    let outcome = experiment(&mut lab);
    lab.dismiss_loader();
    Ok(outcome)
}

impl Lab<'_, '_> {
    /// In the order of their definition.
    pub fn tests(&self) -> Vec<Listed> {
        listing::describe(self.selected.clone(), &self.session.ledger.catalog)
    }

    /// The files that did not load.
    pub fn load_errors(&self) -> &[Test] {
        &self.load_errors
    }

    /// How many trials can run at once; fewer than asked for if workers would share a database.
    pub fn jobs(&self) -> u32 {
        self.mode.jobs
    }

    /// Runs each trial in a fresh process, with the suite's hooks around it, up to `jobs` at once.
    /// When `watch` breaks, the tests in progress finish and no more begin.
    pub fn run(
        &mut self,
        trials: &[Trial],
        jobs: u32,
        mut watch: impl FnMut(Sighting<'_>) -> ControlFlow<()>,
    ) -> Result<Findings, Error> {
        let numbered = trials.iter().zip(0..).map(|(trial, round)| Trial { round, ..trial.clone() });
        let (units, missing) =
            script::units(&numbered.collect::<Vec<_>>(), &self.selected, &self.session.ledger.catalog);
        let mut findings =
            Findings { trials: vec![Vec::new(); trials.len()], missing, ..Findings::default() };
        let events = self.events.clone();
        let mut is_enough = || {
            let mut is_enough = watch(Sighting::Tick).is_break();
            for event in events.0.take() {
                match event {
                    Event::TestFinished(test) if test.kind == Kind::Test => {
                        is_enough |= watch(Sighting::Result(test.round as usize, &test)).is_break();
                        findings.trials[test.round as usize].push(*test);
                    }
                    Event::TestFinished(error) => findings.errors.push(*error),
                    Event::Noted(note) => findings.notes.push(note),
                    _ => {}
                }
            }
            is_enough
        };

        let mode = Mode { jobs: jobs.clamp(1, self.mode.jobs), ..self.mode.clone() };
        let boots_per_worker = mode.preload == Preload::PerWorker;
        if self.loader.is_some() || (boots_per_worker && !self.selected.is_empty()) {
            let queue: Box<dyn Queue> = Box::new(ScriptQueue::new(units, mode.jobs));
            let work = Work {
                rounds: Box::new([queue].into_iter()),
                mode,
                fail_fast: Some(u64::MAX),
                lends_terminal: false,
            };
            self.session.ledger.forget_hook_errors();
            (self.loader, _) =
                dispatch::dispatch(work, self.loader.take(), &self.boot, self.session, &mut is_enough)?;
            self.session.ledger.settle_unretried();
        }
        if boots_per_worker {
            // It has run tests, and may hold a port or a file that the next boot needs.
            self.dismiss_loader();
        }
        is_enough();
        findings.interruption = self.session.interruption.map(|interruption| interruption.signal);
        Ok(findings)
    }

    fn dismiss_loader(&mut self) {
        if let Some(loader) = self.loader.take() {
            conclude::dismiss(loader, self.session);
        }
    }
}

fn into_test(event: Event) -> Option<Test> {
    match event {
        Event::TestFinished(test) => Some(*test),
        _ => None,
    }
}

#[derive(Clone, Default)]
struct Events(Rc<RefCell<Vec<Event>>>);

impl Sink for Events {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.0.borrow_mut().record(event)
    }
}
