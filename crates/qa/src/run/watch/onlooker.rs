//! Follows one run, and cuts it short when a save or a key has overtaken it.

use std::io;

use qa_tapj::{Ending, Event, Sink};

use super::failing::Failing;
use super::senses::Senses;
use crate::exit::Failure;

pub(super) struct Onlooker<'a> {
    senses: &'a mut Senses,
    failing: &'a mut Failing,
    seen: Seen,
    failure: Option<Failure>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// A test had the terminal, for its debugger.
    pub(super) lent_terminal: bool,
    pub(super) was_complete: bool,
    pub(super) was_interrupted: bool,
    /// It was the onlooker that interrupted it.
    pub(super) was_cut_short: bool,
}

impl<'a> Onlooker<'a> {
    pub(super) fn new(senses: &'a mut Senses, failing: &'a mut Failing, debugs: bool) -> Self {
        let mut onlooker = Self { senses, failing, seen: Seen::default(), failure: None };
        if debugs {
            onlooker.lend_terminal();
        } else {
            onlooker.senses.keys.take_terminal();
        }
        onlooker
    }

    pub(super) fn finish(self) -> Result<Seen, Failure> {
        self.senses.look_during_run()?;
        // The run may have been over already.
        let was_cut_short = self.seen.was_cut_short && self.seen.was_interrupted;
        self.failure.map_or(Ok(Seen { was_cut_short, ..self.seen }), Err)
    }

    fn lend_terminal(&mut self) {
        self.seen.lent_terminal = true;
        self.senses.keys.return_terminal();
    }
}

impl Sink for Onlooker<'_> {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::SuiteStarted(suite) if suite.settings.get("debug") == Some(&true.into()) => {
                self.lend_terminal()
            }
            Event::TestFinished(test) => self.failing.record(test),
            Event::SuiteFinished(end) => {
                self.seen.was_complete = end.ending == Ending::Complete;
                self.seen.was_interrupted = end.ending == Ending::Interrupted;
            }
            _ => {}
        }
        Ok(())
    }

    /// An error stops the run. Someone who saves while at a debugger's prompt is not done with it.
    fn tick(&mut self) -> io::Result<()> {
        if self.seen.lent_terminal {
            return Ok(());
        }
        self.senses.hear_keys();
        self.failure = self.failure.take().or(self.senses.look_during_run().err());
        self.seen.was_cut_short |= self.senses.have_news();
        if self.seen.was_cut_short { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
