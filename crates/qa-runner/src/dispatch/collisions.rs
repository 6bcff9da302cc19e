//! Consults the `Referee` on each result, and queues what it wants run again.

use qa_tapj::WorkerId;

use super::phase::{Job, Phase, Stage};
use super::state::Dispatcher;
use super::worker::Worker;
use crate::collisions::Failure;
use crate::process::{CapturedOutput, monotonic_microseconds};
use crate::protocol::WireException;
use crate::results::{AttemptReport, exception};

impl Dispatcher<'_, '_> {
    /// Whether an attempt counts, which one that may have been a collision does not.
    pub(super) fn admits(&mut self, worker: WorkerId, test: usize, report: &AttemptReport) -> bool {
        let AttemptReport { started, finished, failure: ref exceptions, .. } = *report;
        let failure = Failure { worker, test, is_hook: false, started, finished, exceptions };
        let failure = report.status.is_failure().then_some(&failure);
        self.referee
            .as_mut()
            .is_none_or(|referee| referee.admits(test, failure, &self.session.ledger.catalog))
    }

    /// Ends a test that is taking very long, if another worker has disturbed it. It may be waiting for something
    /// that the collision took away, and will run again alone.
    pub(super) fn end_if_disturbed(&mut self, worker: &mut Worker) {
        let (Some(referee), Some((test, started))) = (&mut self.referee, worker.running_test()) else {
            return;
        };
        let finished = monotonic_microseconds();
        let failure =
            Failure { worker: worker.number, test, is_hook: false, started, finished, exceptions: &[] };
        if referee.suspects(&failure, &self.session.ledger.catalog) {
            let failure = exception::plain("QA::Collision", "the test did not end".to_owned());
            self.fail_running_test(worker, failure, CapturedOutput::default());
            worker.discard();
        }
    }

    /// Whether an error outside any test counts. Only one in a hook after a test can be set aside.
    pub(super) fn admits_hook_error(&mut self, worker: &Worker, exceptions: &[WireException]) -> bool {
        let (Some(referee), &Phase::Busy(Job { stage: Stage::After(test), .. })) =
            (&mut self.referee, &worker.phase)
        else {
            return true;
        };
        let now = monotonic_microseconds();
        let failure =
            Failure { worker: worker.number, test, is_hook: true, started: now, finished: now, exceptions };
        referee.admits_hook_error(&failure, &self.session.ledger.catalog)
    }

    /// Queues the files whose failures were set aside, once the round's workers are gone. Returns whether there
    /// are any.
    pub(super) fn queue_reruns(&mut self) -> bool {
        let ledger = &self.session.ledger;
        let Some(referee) = &mut self.referee else { return false };
        referee
            .reruns(ledger.round, &ledger.catalog)
            .into_iter()
            .rev()
            .for_each(|unit| self.queue.put_back(unit));
        !self.queue.is_empty()
    }

    /// Tells the round's queue which files have collided so far.
    pub(super) fn keep_apart(&mut self) {
        let Some(bits) = self.referee.as_ref().map(|referee| referee.bits()).filter(|bits| !bits.is_empty())
        else {
            return;
        };
        let catalog = &self.session.ledger.catalog;
        self.queue.keep_apart(&|test| bits.get(&catalog.get(test).group.test_file).copied().unwrap_or(0));
    }
}
