//! Acts on what workers say.

use std::time::Instant;

use nix::unistd::Pid;
use qa_tapj::{NoteKind, Status, WorkerId};

use super::Dispatcher;
use super::worker::{Phase, Stage, Worker};
use crate::ledger::Report;
use crate::mode;
use crate::protocol::Message;

impl Dispatcher<'_, '_> {
    pub(super) fn hear(&mut self, worker: &mut Worker) {
        while let Some(message) = worker.peer.receive() {
            if let Phase::Booting(_) = worker.phase {
                self.hear_boot(worker, message);
                continue;
            }
            // Nothing that a test does while it runs buys it more time.
            if !worker.is_testing()
                || matches!(message, Message::Passed(_) | Message::Finished { .. } | Message::Retried { .. })
            {
                worker.peer.restart_clock();
            }
            self.hear_work(worker, message);
        }
    }

    fn hear_boot(&mut self, worker: &mut Worker, message: Message) {
        let Phase::Booting(boot) = &mut worker.phase else { return };
        let trouble = match boot.hear(message, &mut worker.peer, self.session) {
            Ok(false) => return,
            Ok(true)
                if boot.catalog.agrees_with(&self.session.ledger.catalog)
                    && boot.failures.len() == self.boot.failed =>
            {
                return worker.phase = Phase::Forked;
            }
            Ok(true) => match boot.failures.iter().flat_map(|load| load.failure.first()).next_back() {
                Some(raised) => format!("{}: {}", raised.class, raised.message),
                None => "it found other tests than the first".to_owned(),
            },
            Err(error) => error.to_string(),
        };
        self.go_on_without(worker.number, &trouble);
        worker.dismiss();
    }

    pub(super) fn go_on_without(&mut self, number: WorkerId, trouble: &str) {
        self.closed.insert(number);
        let text = format!("worker {} could not boot, so the run goes on without it: {trouble}", number.0);
        self.session.ledger.note(NoteKind::Warning, text);
    }

    fn hear_work(&mut self, worker: &mut Worker, message: Message) {
        match message {
            Message::Forked { pid } => self.forked(worker, pid),
            Message::Ready { fork_hazard } => self.ready(worker, fork_hazard),
            Message::Entered(first, last) => self.advance(worker, Stage::Entering(first..=last)),
            Message::Started(test, since) => self.test_started(worker, test, since),
            Message::Passed(time) => self.test_finished(worker, time, Status::Pass, Vec::new(), None),
            Message::Finished { time, status, failure, label } => {
                self.test_finished(worker, time, status, failure, label)
            }
            Message::Retried { time, status, failure } => self.test_retried(worker, time, status, failure),
            Message::Escaped { failure } => {
                let output = worker.peer.channel.take_output();
                self.blame(worker, failure, output);
            }
            Message::HookFailed { label, failure } => {
                let report = Report::error(failure, worker.peer.channel.take_output());
                if self.session.interruption.is_none() {
                    self.session.ledger.hook_error(&label, report);
                }
            }
            Message::PassedOver { tests } => {
                if let Some(job) = worker.job() {
                    job.unreported.retain(|test| !tests.contains(test));
                }
            }
            Message::GaveUp {} => self.give_up(worker),
            Message::Done {} => self.done(worker),
            Message::Learned { warmup, kernel_seconds } => {
                self.fork_cost.add(kernel_seconds);
                self.warmup.learn(warmup);
                self.advance(worker, Stage::Leaving);
            }
            Message::Spoiled { reason } => {
                self.spoil(worker, &reason);
                self.close_job(worker);
            }
            Message::Claim { resource } => self.claim(worker, resource),
            Message::Reaped { code, signal, .. } => self.bury_child(worker, code, signal),
            Message::Output { shown } => {
                let output = worker.peer.channel.take_output();
                shown.then(|| self.session.ledger.show(output));
            }
            Message::Note { kind, text } => self.session.ledger.note(kind, text),
            Message::Stopped {} => self.stopped(worker),
            _ => {}
        }
    }

    fn forked(&mut self, worker: &mut Worker, pid: i32) {
        if let Some(job) = worker.job() {
            self.fork_cost.add_time_since(job.stage_began);
            job.stage = Stage::Beginning;
            worker.peer.set_child(pid);
            // It has no group of its own to be killed with, but shares qa's.
            self.work.lends_terminal.then(|| self.session.guardian.watch(Pid::from_raw(pid)));
        } else {
            worker.peer.set_pid(pid);
            self.session.guardian.watch(Pid::from_raw(pid));
            worker.phase = Phase::Forked;
        }
    }

    fn ready(&mut self, worker: &mut Worker, fork_hazard: Option<String>) {
        self.session.ledger.show(worker.peer.channel.take_output());
        worker.phase = Phase::Idle;
        // What the boot itself holds has been weighed already.
        if let (Some(hazard), None) = (fork_hazard, &self.boot.survey.fork_hazard)
            && let Some(outcome) = self.work.mode.stop_forking(self.session.config)
        {
            let text =
                format!("the suite {hazard}, which a fork would lose, so each worker keeps it{outcome}");
            self.session.ledger.note(NoteKind::Info, text);
        }
    }

    pub(super) fn advance(&mut self, worker: &mut Worker, stage: Stage) {
        if let Some(job) = worker.job() {
            (job.stage, job.stage_began) = (stage, Instant::now());
        }
    }

    fn done(&mut self, worker: &mut Worker) {
        self.session.ledger.show(worker.peer.channel.take_output());
        self.fail_if_ignored(worker);
        self.advance(worker, Stage::Done);
        if worker.job().is_some_and(|job| !job.forks) {
            self.close_job(worker);
        }
    }

    fn stopped(&mut self, worker: &mut Worker) {
        self.session.ledger.show(worker.peer.channel.take_output());
        self.close_job(worker);
        worker.phase = if worker.peer.is_launched() { Phase::Stopped } else { Phase::Leaving };
        worker.peer.is_launched().then(|| worker.peer.stop_clock());
    }

    pub(super) fn give_up(&mut self, worker: &mut Worker) {
        worker.retiring = true;
        self.closed.insert(worker.number);
    }

    pub(super) fn spoil(&mut self, worker: &mut Worker, reason: &str) {
        worker.retiring = true;
        self.warmup.distrust(worker.warmup.clone());
        let reason = reason.lines().next().unwrap_or_default();
        self.session
            .ledger
            .note(NoteKind::Info, format!("a worker was replaced, as its warm-up failed: {reason}"));
    }

    /// The worker that asks second is ended before it has touched the database, and its tests wait their turn.
    fn claim(&mut self, worker: &mut Worker, resource: String) {
        let holder = *self.claims.entry(resource.clone()).or_insert(worker.number);
        if holder == worker.number {
            return worker.peer.channel.send(crate::protocol::Command::new("granted"));
        }
        if (1..=self.work.mode.jobs).filter(|number| !self.closed.contains(&WorkerId(*number))).count() > 1 {
            self.closed.extend((1..=self.work.mode.jobs).map(WorkerId).filter(|number| *number != holder));
        }
        self.session.ledger.note(NoteKind::Info, mode::one_job_for(&resource));
        worker.dismiss();
    }
}
