//! Boots a suite once, and runs trials in it for as long as the caller has questions.

use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Instant;

use qa_tapj::{Event, Sink, Test, TestKey, WorkerId};

use crate::boot::{self, Boot};
use crate::discovery::Globs;
use crate::dispatch::{self, Work};
use crate::listing::{self, Listed};
use crate::mode::{Isolation, Mode};
use crate::process::Peer;
use crate::queue::Queue;
use crate::script::{self, Pace, ScriptQueue, Trial};
use crate::session::Session;
use crate::{Config, Error, Preload, Squash, conclude, load_errors};

/// Nothing that runs in it is reported, retried or archived.
pub struct Lab {
    session: Session<'static>,
    boot: Boot,
    loader: Option<Peer>,
    selected: Vec<usize>,
    mode: Mode,
    events: Events,
    load_errors: Vec<Test>,
}

/// What a caller hears while trials run.
pub enum Sighting<'a> {
    /// That worker has begun a test.
    Start(WorkerId),
    /// A test's result, whose round is the position of its trial; or that of a hook that failed.
    Result(&'a Test),
    /// Time has passed.
    Tick,
}

impl Lab {
    /// It has the tests that `config` selects. At the deadline, whatever is running is interrupted.
    pub fn open(config: &Config, deadline: Option<Instant>) -> Result<Self, Error> {
        let events = Events { heard: Rc::default(), deadline };
        // A session borrows these two for its life. They are small, and a command opens only some dozens of labs.
        let sink = Box::leak(Box::new(events.clone()));
        let config = Box::leak(Box::new(Config {
            squash: Some(Squash::File),
            preload: config.required_preload(),
            retries: 0,
            warmup: false,
            terminal: false,
            ..config.clone()
        }));
        let mut session = Session::open(config, sink)?;
        let (mut boot, loader, selected) = boot::discover(&mut session)?;
        let (mut mode, _) = Mode::decide(config, &boot.survey, config.jobs.get());
        // What one trial leaves in a database or folder must not reach the next, if the suite's hooks clear it.
        if mode.isolation == Isolation::Child {
            mode.isolation = Isolation::ChildWithSuiteHooks;
        }
        let loader = match loader {
            Some(loader) => boot::prepare(&mut boot, loader, mode.jobs, &mut session)?,
            None => None,
        };
        let selected = if loader.is_some() { selected } else { Vec::new() };
        session.ledger.has_started = true;
        load_errors::report(&mut boot, &mut session.ledger);
        let load_errors = events.heard.take().into_iter().filter_map(into_test).collect();
        Ok(Self { session, boot, loader, selected, mode, events, load_errors })
    }

    /// In the order of their definition.
    pub fn tests(&self) -> Vec<Listed> {
        listing::describe(self.selected.clone(), &self.session.ledger.catalog)
    }

    /// The tests that the setting `serial` keeps from running beside each other.
    pub fn serial_tests(&self) -> Result<Vec<TestKey>, Error> {
        let serial = Globs::generous(&self.session.config.serial, &self.session.config.project)?;
        let tests =
            self.tests().into_iter().filter(|test| serial.matches(&test.home) || serial.matches(&test.file));
        Ok(tests.map(|test| test.key).collect())
    }

    /// The files that did not load.
    pub fn load_errors(&self) -> &[Test] {
        &self.load_errors
    }

    /// How many trials can run at once; fewer than asked for if workers would share a database.
    pub fn jobs(&self) -> u32 {
        self.mode.jobs
    }

    /// The signal that has ended all trials, which is SIGPIPE at the deadline.
    pub fn interruption(&self) -> Option<i32> {
        self.session.interruption.map(|interruption| interruption.signal)
    }

    /// Runs each trial in a fresh process, with the suite's hooks around it, up to `jobs` at once.
    /// When `watch` breaks, the tests in progress finish and no more begin.
    pub fn run(
        &mut self,
        trials: &[Trial],
        jobs: u32,
        watch: impl FnMut(Sighting<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.dispatch(trials, jobs, Pace::Free, watch)
    }

    /// Runs each trial over and over on its worker, until `watch` breaks.
    pub fn cycle(
        &mut self,
        trials: &[Trial],
        watch: impl FnMut(Sighting<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.dispatch(trials, self.mode.jobs, Pace::Endless, watch)
    }

    fn dispatch(
        &mut self,
        trials: &[Trial],
        jobs: u32,
        pace: Pace,
        mut watch: impl FnMut(Sighting<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let numbered: Vec<Trial> =
            trials.iter().zip(0..).map(|(trial, round)| Trial { round, ..trial.clone() }).collect();
        let (units, _) = script::units(&numbered, &self.selected, &self.session.ledger.catalog);
        let mode = Mode { jobs: jobs.clamp(1, self.mode.jobs), ..self.mode.clone() };
        let boots_per_worker = mode.preload == Preload::PerWorker;
        if self.interruption().is_some() || (self.loader.is_none() && !boots_per_worker) {
            return Ok(());
        }
        let heard = Rc::clone(&self.events.heard);
        let mut is_enough = || {
            heard.take().iter().fold(watch(Sighting::Tick).is_break(), |is_enough, event| match event {
                Event::TestStarted(running) => watch(Sighting::Start(running.worker)).is_break() || is_enough,
                Event::TestFinished(test) => watch(Sighting::Result(test)).is_break() || is_enough,
                _ => is_enough,
            })
        };
        let queue: Box<dyn Queue> = Box::new(ScriptQueue::paced(units, mode.jobs, pace));
        // A limit, though never reached, has workers look out for the order to stop.
        let work = Work {
            rounds: Box::new([queue].into_iter()),
            mode,
            fail_fast: Some(u64::MAX),
            lends_terminal: false,
        };
        self.session.ledger.forget_hook_errors();
        (self.loader, _) =
            dispatch::dispatch(work, self.loader.take(), &self.boot, &mut self.session, &mut is_enough)?;
        self.session.ledger.settle_unretried();
        if boots_per_worker {
            // It has run tests, and may hold a port or a file that the next boot needs.
            self.close();
        }
        is_enough();
        Ok(())
    }

    /// Lets the suite run its exit hooks. Dropping a lab does so too, but cannot tell of a signal meanwhile.
    pub fn close(&mut self) {
        if let Some(loader) = self.loader.take() {
            conclude::dismiss(loader, &mut self.session);
        }
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.close();
    }
}

fn into_test(event: Event) -> Option<Test> {
    match event {
        Event::TestFinished(test) => Some(*test),
        _ => None,
    }
}

#[derive(Clone)]
struct Events {
    heard: Rc<RefCell<Vec<Event>>>,
    deadline: Option<Instant>,
}

impl Sink for Events {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.heard.borrow_mut().record(event)
    }

    /// A session stops when its sink does.
    fn tick(&mut self) -> io::Result<()> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}
