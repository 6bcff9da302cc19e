//! Follows a job's tests from their start to the ledger, and returns to the queue those left over.

use nix::sys::signal::Signal;
use qa_tapj::{CancelReason, Event, NoteKind, Process, ProcessId, Running, Status, WorkerId};

use super::phase::{Culprit, Phase, Stage};
use super::state::Dispatcher;
use super::worker::Worker;
use crate::process::{CapturedOutput, monotonic_microseconds};
use crate::protocol::WireException;
use crate::results::{AttemptReport, NextStep, exception};

impl Dispatcher<'_, '_> {
    pub(super) fn test_started(&mut self, worker: &mut Worker, test: usize, since: u64) {
        worker.advance(Stage::Testing { test, since });
        if self.session.is_cancelled() {
            // The test before this one swallowed the interrupt.
            worker.process.signal(Signal::SIGINT);
        }
        if worker.test_process.is_none() {
            self.record_process(worker);
        }
        let name = self.session.ledger.catalog.get(test).name();
        self.session.ledger.emit(Event::TestStarted(Running { worker: worker.number, name }));
    }

    fn record_process(&mut self, worker: &mut Worker) {
        self.processes += 1;
        let id = ProcessId(self.processes);
        let mut warmup = std::mem::take(&mut worker.unrecorded_warmup);
        let warmed_like = worker.recorded_with;
        if !warmup.is_empty() {
            worker.recorded_with = Some(id);
        }
        let trial = worker.job().and_then(|job| job.unit.trial.clone());
        warmup.extend(trial.iter().flat_map(|trial| trial.warmup.iter().cloned()));
        let seed = trial.map_or(self.seed(), |trial| trial.seed);
        worker.test_process = Some((id, 0));
        let process = Process { id, worker: worker.number, seed, warmed_like, warmup };
        self.session.ledger.emit(Event::ProcessStarted(process));
    }

    pub(super) fn test_finished(
        &mut self,
        worker: &mut Worker,
        finished: u64,
        status: Status,
        failure: Vec<WireException>,
        label: Option<String>,
    ) {
        let report = AttemptReport::error(failure, worker.take_test_output());
        self.end_test(worker, AttemptReport { status, finished, label, ..report });
    }

    pub(super) fn test_retried(
        &mut self,
        worker: &mut Worker,
        finished: u64,
        status: Status,
        failure: Vec<WireException>,
    ) {
        let report = AttemptReport::error(failure, worker.take_test_output());
        let Some((test, started)) = worker.running_test() else { return };
        worker.advance(Stage::Testing { test, since: finished });
        let (place, round) = (worker.next_place(), worker.job().map_or(0, |job| job.unit.round));
        let report = AttemptReport { status, round, started, finished, place, ..report };
        if self.admits(worker.number, test, &report) {
            self.session.ledger.record_own_retry(test, report);
        }
    }

    pub(super) fn fail_running_test(
        &mut self,
        worker: &mut Worker,
        mut failure: Vec<WireException>,
        output: CapturedOutput,
    ) {
        let Some((test, _)) = worker.running_test() else { return };
        exception::use_own_thread(&mut failure, &self.session.ledger.catalog.get(test).id());
        let output = worker.after_earlier_output(output);
        self.end_test(worker, AttemptReport::error(failure, output));
    }

    fn end_test(&mut self, worker: &mut Worker, report: AttemptReport) {
        let Some((test, started)) = worker.running_test() else { return };
        worker.advance(Stage::After(test));
        if self.session.is_interactive
            && report.failure.first().is_some_and(|raised| raised.class == "Interrupt")
        {
            self.session.cancel(CancelReason::Signal(Signal::SIGINT as i32));
        }
        let place = worker.next_place();
        let seconds = report.finished.saturating_sub(started) as f64 / 1e6;
        let is_first = place.is_some_and(|place| place.position == 0);
        let file = &self.session.ledger.catalog.get(test).group.test_file;
        self.meter.add_test(file, seconds, is_first, report.status.is_failure());
        self.record(worker, test, AttemptReport { started, place, ..report });
    }

    /// Gives an attempt to the ledger. A failure that a cancellation may have caused says nothing of the test,
    /// which then counts as not run.
    fn record(&mut self, worker: &mut Worker, test: usize, report: AttemptReport) {
        if worker.is_discarded || (self.session.is_cancelled() && report.status.is_failure()) {
            return;
        }
        let number = worker.number;
        let Some(job) = worker.job() else { return };
        if !job.unreported.remove(&test) || !self.admits(number, test, &report) {
            return;
        }
        let ledger = &mut self.session.ledger;
        if report.status.is_failure() && job.unit.is_part {
            let file = &ledger.catalog.get(test).group.test_file;
            let text = format!(
                "{file} was divided among the workers. If its tests need each other, or share a file or port, \
                 `--serial {file}` keeps it whole."
            );
            ledger.note(NoteKind::Info, text);
        }
        if ledger.record_attempt(test, AttemptReport { round: job.unit.round, ..report }) == NextStep::Retry {
            job.to_retry.push(test);
        }
    }

    /// Charges what ended a process, or its unit, to whatever was running.
    pub(super) fn attribute_failure(
        &mut self,
        worker: &mut Worker,
        failure: Vec<WireException>,
        output: CapturedOutput,
    ) {
        if worker.is_discarded || self.session.is_cancelled() {
            return;
        }
        if worker.job().is_some_and(|job| !job.threads.parked.is_empty()) {
            return self.fail_tests_in_flight(worker, &failure, output);
        }
        match worker.phase.culprit(!worker.warmup.is_empty()) {
            Culprit::RunningTest => self.fail_running_test(worker, failure, output),
            Culprit::Tests(tests) => self.fail_all(worker, tests, &failure, output),
            Culprit::Warmup => self.warmup_failed(worker, &failure[0].message),
            Culprit::Boot => self.go_on_without(worker.number, &failure[0].message),
            culprit @ (Culprit::EarlyHook | Culprit::Hook) => {
                if culprit == Culprit::EarlyHook {
                    self.give_up(worker);
                }
                if self.admits_hook_error(worker, &failure) {
                    let label = worker.phase.activity(&self.session.ledger.catalog);
                    self.session.ledger.hook_error(&label, AttemptReport::error(failure, output));
                }
            }
        }
    }

    fn fail_all(
        &mut self,
        worker: &mut Worker,
        tests: Vec<usize>,
        failure: &[WireException],
        mut output: CapturedOutput,
    ) {
        for test in tests {
            self.record(worker, test, AttemptReport::error(failure.to_vec(), std::mem::take(&mut output)));
        }
    }

    /// Fails a unit that the framework went through without running any of it, since asking again would go on
    /// for ever.
    pub(super) fn fail_if_ignored(&mut self, worker: &mut Worker) {
        let has_excuse = worker.is_retiring || self.stop.is_some();
        if let Some(job) =
            worker.job().filter(|job| !has_excuse && job.unreported.len() == job.unit.tests.len())
        {
            let failure = exception::plain("QA::NotRun", "the framework did not run this test".to_owned());
            let tests = job.rest();
            self.fail_all(worker, tests, &failure, CapturedOutput::default());
        }
    }

    pub(super) fn close_job(&mut self, worker: &mut Worker) {
        let Some(job) = worker.job() else { return };
        job.leftovers().for_each(|unit| self.queue.put_back(unit));
        if job.forks {
            worker.test_process = None;
        }
        worker.phase = Phase::Idle;
        if let Some(referee) = &mut self.referee {
            referee.unit_ended(worker.number, monotonic_microseconds());
        }
    }

    /// Retires a worker, and starts no other with its number.
    pub(super) fn give_up(&mut self, worker: &mut Worker) {
        worker.is_retiring = true;
        self.numbers.close(worker.number);
    }

    pub(super) fn go_on_without(&mut self, number: WorkerId, trouble: &str) {
        self.numbers.close(number);
        let text = format!("worker {} could not boot, so the run goes on without it: {trouble}", number.0);
        self.session.ledger.note(NoteKind::Warning, text);
    }

    pub(super) fn warmup_failed(&mut self, worker: &mut Worker, reason: &str) {
        worker.is_retiring = true;
        self.warmup.distrust(worker.warmup.clone());
        let reason = reason.lines().next().unwrap_or_default();
        self.session
            .ledger
            .note(NoteKind::Info, format!("a worker was replaced, as its warm-up failed: {reason}"));
    }
}
