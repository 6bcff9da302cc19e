//! Ends a run early: at a failure, letting tests finish, or at a signal, interrupting them.

use std::path::PathBuf;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::Dispatcher;
use super::worker::{Job, Phase, Stage, Worker};

/// How long a test gets to give way to an interrupt, so that there is time left for the hooks after it.
const TIME_TO_GIVE_WAY: Duration = Duration::from_secs(2);

#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    FailedFast,
    Interrupted,
    Aborted,
}

impl Dispatcher<'_, '_> {
    pub(super) fn consider_stopping(&mut self, workers: &mut [Worker], is_enough: bool) {
        let failures = self.session.ledger.tally.counts.failures();
        if let Some(interruption) = self.session.interruption {
            if self.stop.replace(Stop::Interrupted) != Some(Stop::Interrupted) {
                workers.iter_mut().for_each(interrupt);
            }
            if interruption.at.elapsed() > TIME_TO_GIVE_WAY {
                workers
                    .iter()
                    .filter(|worker| worker.is_testing())
                    .for_each(|worker| worker.peer.signal(Signal::SIGKILL));
            }
        } else if self.stop.is_none()
            && (is_enough || self.work.fail_fast.is_some_and(|limit| failures >= limit))
        {
            self.stop = Some(Stop::FailedFast);
            // Without it workers only finish their units first.
            let _ = std::fs::write(self.halt_file(), "");
        }
    }

    /// Workers look for it after each test. A signal would disturb the test that is running.
    pub(super) fn halt_file(&self) -> PathBuf {
        self.session.scratch.path().join("halt")
    }

    pub(super) fn end_now(&mut self, workers: Vec<Worker>) {
        for peer in workers.into_iter().map(|worker| worker.peer).chain(self.loader.take()) {
            peer.kill();
            self.session.release(&peer);
        }
    }
}

/// Raises Interrupt where it would be raised natively, so that `ensure` blocks and after hooks run.
fn interrupt(worker: &mut Worker) {
    match &worker.phase {
        Phase::Booting(_) => worker.dismiss(),
        Phase::Busy(Job { stage: Stage::WarmingUp | Stage::Done | Stage::Leaving, .. }) => {}
        Phase::Starting | Phase::Busy(_) => worker.peer.signal(Signal::SIGINT),
        _ => {}
    }
}
