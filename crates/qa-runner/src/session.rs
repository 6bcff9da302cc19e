//! What every stage of a run shares, and the one place where qa waits.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use qa_tapj::{NoteKind, Sink};

use crate::conditions::Imposed;
use crate::discovery::Targets;
use crate::ledger::Ledger;
use crate::numbering::Numbering;
use crate::probes::Probes;
use crate::process::{self, Channel, Compiler, Guardian, Peer, Scratch, Signals};
use crate::{Config, Error, Standby};

const TICK: Duration = Duration::from_millis(100);
/// After a signal, the time that hooks get to clean up before everything is killed.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(4);

pub(crate) struct Session<'a> {
    pub(crate) config: &'a Config,
    pub(crate) targets: Targets,
    /// What the suite boots with. If there is none, its framework draws one.
    pub(crate) seed: Option<u64>,
    pub(crate) ledger: Ledger<'a>,
    pub(crate) numbering: Numbering,
    pub(crate) compiler: Compiler,
    pub(crate) probes: Probes,
    pub(crate) conditions: Imposed,
    // Before `scratch`, so that processes are killed before their folder is removed.
    pub(crate) guardian: Guardian,
    pub(crate) scratch: Scratch,
    pub(crate) interruption: Option<Interruption>,
    /// A test has the terminal, so Ctrl-C is first of all for it, or for its debugger.
    pub(crate) lends_terminal: bool,
    signals: Signals,
    last_tick: Instant,
}

#[derive(Clone, Copy)]
pub(crate) struct Interruption {
    pub(crate) signal: i32,
    pub(crate) at: Instant,
    repeated: bool,
}

impl<'a> Session<'a> {
    pub(crate) fn open(config: &'a Config, sink: &'a mut dyn Sink) -> Result<Self, Error> {
        let targets = Targets::parse(config)?;
        let signals = Signals::listen().map_err(Error::system("listen for signals"))?;
        let unwritable = || Error::system("write to the temporary folder (TMPDIR names another)");
        let scratch =
            config.standby.as_ref().map_or_else(Scratch::create, Standby::begin_run).map_err(unwritable())?;
        Ok(Self {
            config,
            targets,
            seed: config.seed,
            ledger: Ledger::new(config, sink),
            numbering: Numbering::new(config, scratch.path()).map_err(unwritable())?,
            probes: Probes::start(config, scratch.path()).map_err(unwritable())?,
            conditions: Imposed::start(config, scratch.path())?,
            compiler: Compiler::new(config, scratch.path()),
            guardian: Guardian::start(scratch.path()).map_err(Error::system("start /bin/sh"))?,
            scratch,
            interruption: None,
            lends_terminal: false,
            signals,
            last_tick: Instant::now(),
        })
    }

    /// Waits until there is something to read or to do, but never past the next tick.
    pub(crate) fn wait(&mut self, channels: &mut [&mut Channel]) {
        if process::wait(channels, self.signals.alarm(), TICK) {
            for signal in self.signals.requests_to_stop() {
                if !(self.lends_terminal && signal == Signal::SIGINT as i32) {
                    self.interrupt(signal);
                }
            }
        }
        if self.last_tick.elapsed() >= TICK {
            self.last_tick = Instant::now();
            if self.ledger.has_started {
                self.probes.collect(&mut self.ledger);
            }
            self.ledger.tick();
            self.compiler.start_if_needed(&self.config.project, &self.scratch, &mut self.guardian);
        }
        if self.ledger.is_unheard() && self.interruption.is_none() {
            self.interrupt(Signal::SIGPIPE as i32);
        }
    }

    pub(crate) fn interrupt(&mut self, signal: i32) {
        match &mut self.interruption {
            Some(interruption) => interruption.repeated = true,
            None => self.interruption = Some(Interruption { signal, at: Instant::now(), repeated: false }),
        }
    }

    /// The user has insisted, or has waited long enough.
    pub(crate) fn must_end_now(&self) -> bool {
        self.interruption.is_some_and(|signal| signal.repeated || signal.at.elapsed() > TIME_TO_CLEAN_UP)
    }

    /// Keeps the deadline of `peer`, which is busy with `activity`.
    pub(crate) fn check_clock(
        &mut self,
        peer: &mut Peer,
        now: Instant,
        activity: impl FnOnce(&Ledger<'_>) -> String,
    ) {
        if peer.check_clock(self.config, now) && !self.lends_terminal {
            let (activity, seconds) = (activity(&self.ledger), self.config.patience.as_secs_f64());
            let text = format!(
                "still running after {seconds} s: {activity}. --timeout SECONDS would stop it and show where."
            );
            self.ledger.note(NoteKind::Warning, text);
        }
    }

    pub(crate) fn release(&mut self, peer: &Peer) {
        peer.pid().inspect(|pid| self.guardian.release(*pid));
    }
}
