//! Ends a run early: at a failure, letting tests finish, or at a cancellation, interrupting them.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::phase::{Job, Phase, Stage};
use super::state::{Dispatcher, Stop};
use super::worker::Worker;

/// How long a test gets to give way to an interrupt, so that there is time left for the hooks after it.
const TIME_TO_GIVE_WAY: Duration = Duration::from_secs(2);

impl Dispatcher<'_, '_> {
    pub(super) fn consider_stopping(&mut self, workers: &mut [Worker], must_stop: bool) {
        let failures = self.session.ledger.tally.counts.failures();
        if self.session.is_cancelled() {
            if self.stop.replace(Stop::Cancelled) != Some(Stop::Cancelled) {
                workers.iter_mut().for_each(interrupt);
            }
            if self.session.is_cancelled_for(TIME_TO_GIVE_WAY) {
                let testing = workers.iter().filter(|worker| worker.running_test().is_some());
                testing.for_each(|worker| worker.process.signal(Signal::SIGKILL));
            }
        } else if self.stop.is_none()
            && (must_stop || self.work.fail_fast.is_some_and(|limit| failures >= limit))
        {
            tracing::debug!(failures, "halting the workers");
            self.stop = Some(Stop::Halted);
            // Without the file, workers only finish their units first.
            let _ = std::fs::write(self.halt_file(), "");
        }
    }

    pub(super) fn kill_all(&mut self, workers: Vec<Worker>) {
        for process in workers.into_iter().map(|worker| worker.process).chain(self.loader.take()) {
            self.session.kill(&process);
        }
    }
}

/// Raises Interrupt where it would be raised natively, so that `ensure` blocks and after hooks run.
fn interrupt(worker: &mut Worker) {
    match &worker.phase {
        Phase::Booting(_) => worker.discard(),
        Phase::Busy(Job { stage: Stage::WarmingUp | Stage::Done | Stage::Exiting, .. }) => {}
        Phase::Starting | Phase::Busy(_) => worker.process.signal(Signal::SIGINT),
        _ => {}
    }
}
