//! What a queue that other machines share asks of the dispatcher.

use qa_tapj::WorkerId;

use super::Dispatcher;
use super::staffing::running;
use super::worker::{Phase, Worker};

impl Dispatcher<'_, '_> {
    /// Trades results for units, and ends the work that has gone to another node.
    pub(super) fn trade(&mut self, workers: &mut [Worker]) {
        let Some(node) = self.queue.node() else { return };
        let is_free = |number: &WorkerId| {
            let worker = workers.iter().find(|worker| worker.number == *number);
            worker.is_none_or(|worker| worker.phase.is_coming() && !worker.retiring)
        };
        let free = self.open_numbers().filter(is_free).count();
        if !node.refresh(free, &running(workers), &mut self.session.ledger) {
            let is_busy = |worker: &&mut Worker| matches!(worker.phase, Phase::Busy(_)) && !worker.dismissed;
            workers.iter_mut().filter(is_busy).for_each(Worker::dismiss);
        }
    }

    /// With no work of its own, a node stands by for that of any which dies.
    pub(super) fn stands_by(&self) -> bool {
        self.queue.node().is_some() && !self.queue.is_empty() && self.open_numbers().next().is_some()
    }

    fn open_numbers(&self) -> impl Iterator<Item = WorkerId> {
        (1..=self.work.mode.jobs)
            .map(WorkerId)
            .filter(|number| self.stop.is_none() && !self.closed.contains(number))
    }
}
