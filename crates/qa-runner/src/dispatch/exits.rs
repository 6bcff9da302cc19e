//! Accounts for processes that have ended.

use qa_tapj::Exit;

use super::phase::{Job, Phase, Stage};
use super::state::{Dispatcher, Stop};
use super::worker::Worker;
use crate::process::Death;
use crate::protocol::ExitStatus;
use crate::results::{AttemptReport, exception};

impl Dispatcher<'_, '_> {
    pub(super) fn child_exited(&mut self, worker: &mut Worker, status: ExitStatus) {
        self.forget_child(worker);
        let mut was_due = false;
        if let Phase::Busy(Job { stage: Stage::Exiting, stage_began, .. }) = worker.phase {
            self.fork_cost.add_time_since(stage_began);
            was_due = true;
        }
        self.account_for_exit(worker, was_due, status);
    }

    /// Call it once the worker's last messages have been handled.
    pub(super) fn worker_exited(&mut self, mut worker: Worker, status: ExitStatus) {
        let was_due = matches!(worker.phase, Phase::Exiting);
        // What a finished suite leaves running is its own affair, as it is natively.
        if !was_due || self.session.is_cancelled() {
            worker.process.kill_survivors();
        }
        self.account_for_exit(&mut worker, was_due, status);
        self.forget_child(&mut worker);
        self.session.release(&worker.process);
        self.numbers.release_claims(worker.number);
    }

    /// Aborts the run, since no process is left to fork workers or to tell when they end.
    pub(super) fn loader_exited(&mut self, status: ExitStatus) {
        let Some(mut loader) = self.loader.take() else { return };
        let failure = exception::of_death(loader.explain_death(status));
        let report = AttemptReport::error(failure, loader.channel.take_remaining_output());
        self.session.ledger.hook_error("the process that loaded the suite", report);
        self.session.release(&loader);
        self.stop = Some(Stop::Aborted);
    }

    fn forget_child(&mut self, worker: &mut Worker) {
        if let Some(pid) = worker.process.forget_child() {
            self.session.launcher.watchdog.remove(pid);
        }
    }

    /// `was_due` says that the process had done its work, and was running its exit hooks.
    fn account_for_exit(&mut self, worker: &mut Worker, was_due: bool, status: ExitStatus) {
        let output = worker.process.channel.take_remaining_output();
        match worker.process.explain_death(status) {
            Death::Exit(code) if was_due => {
                let ledger = &mut self.session.ledger;
                ledger.show(output);
                if code != 0 {
                    ledger.worker_exit.get_or_insert(Exit::from_code(code));
                }
            }
            death => self.attribute_failure(worker, exception::of_death(death), output),
        }
        self.close_job(worker);
    }
}
