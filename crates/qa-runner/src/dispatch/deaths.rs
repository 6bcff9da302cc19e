//! Accounts for processes that have ended.

use super::Dispatcher;
use super::stopping::Stop;
use super::worker::{Job, Phase, Stage, Worker};
use crate::failure;
use crate::ledger::Report;
use crate::process::Death;

impl Dispatcher<'_, '_> {
    pub(super) fn bury_child(&mut self, worker: &mut Worker, code: Option<i32>, signal: Option<i32>) {
        worker.peer.forget_child().inspect(|pid| self.session.guardian.release(*pid));
        let in_good_order = matches!(worker.phase, Phase::Busy(Job { stage: Stage::Leaving, .. }));
        worker.job().filter(|_| in_good_order).inspect(|job| self.fork_cost.add_time_since(job.stage_began));
        self.account_for(worker, in_good_order, code, signal);
    }

    pub(super) fn bury(
        &mut self,
        index: usize,
        code: Option<i32>,
        signal: Option<i32>,
        workers: &mut Vec<Worker>,
    ) {
        let mut worker = workers.remove(index);
        worker.peer.channel.drain_messages();
        self.hear(&mut worker);
        let in_good_order = matches!(worker.phase, Phase::Leaving);
        // What a finished suite leaves running is its own affair, as it is natively.
        if !in_good_order || self.session.interruption.is_some() {
            worker.peer.kill_survivors();
        }
        self.account_for(&mut worker, in_good_order, code, signal);
        worker.peer.forget_child().inspect(|pid| self.session.guardian.release(*pid));
        self.session.release(&worker.peer);
        self.claims.retain(|_, holder| *holder != worker.number);
        self.list_pids(workers);
    }

    fn account_for(
        &mut self,
        worker: &mut Worker,
        in_good_order: bool,
        code: Option<i32>,
        signal: Option<i32>,
    ) {
        let output = worker.peer.channel.take_remaining_output();
        match worker.peer.explain_death(code, signal) {
            Death::Exit(code) if in_good_order => {
                self.session.ledger.show(output);
                let tally = &mut self.session.ledger.tally;
                tally.hook_status = tally.hook_status.or(Some(code).filter(|code| *code != 0));
            }
            death => self.blame(worker, failure::of_death(death), output),
        }
        self.close_job(worker);
    }

    /// Nobody is left to fork workers, or to tell when they end.
    pub(super) fn bury_loader(&mut self, code: Option<i32>, signal: Option<i32>, workers: &mut Vec<Worker>) {
        let Some(mut loader) = self.loader.take() else { return };
        let failure = failure::of_death(loader.explain_death(code, signal));
        let report = Report::error(failure, loader.channel.take_remaining_output());
        self.session.ledger.hook_error("the process that loaded the suite", report);
        self.session.release(&loader);
        self.stop = Some(Stop::Aborted);
        self.end_now(std::mem::take(workers));
    }
}
