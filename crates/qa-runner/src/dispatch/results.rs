//! Follows a job's tests from their start to the ledger, and returns to the queue those left over.

use nix::sys::signal::Signal;
use qa_tapj::{Event, NoteKind, Process, ProcessId, Running, Status};

use super::Dispatcher;
use super::worker::{Phase, Stage, Worker};
use crate::failure;
use crate::ledger::{Report, Verdict};
use crate::plan::Unit;
use crate::process::{Output, monotonic_microseconds};
use crate::protocol::Raised;

impl Dispatcher<'_, '_> {
    pub(super) fn test_started(&mut self, worker: &mut Worker, test: usize, since: u64) {
        self.advance(worker, Stage::Testing { test, since });
        if self.session.interruption.is_some() {
            // The test before it swallowed the interrupt.
            worker.peer.signal(Signal::SIGINT);
        }
        if worker.process.is_none() {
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
        let script = worker.job().and_then(|job| job.unit.script.clone());
        warmup.extend(script.iter().flat_map(|script| script.warmup.iter().cloned()));
        let seed = script.map_or(self.seed(), |script| script.seed);
        worker.process = Some((id, 0));
        let process = Process { id, worker: worker.number, seed, warmed_like, warmup };
        self.session.ledger.emit(Event::ProcessStarted(process));
    }

    pub(super) fn test_finished(
        &mut self,
        worker: &mut Worker,
        time: u64,
        status: Status,
        failure: Vec<Raised>,
        label: Option<String>,
    ) {
        let output = worker.peer.channel.take_output();
        self.end_test(worker, Report { status, finished: time, label, ..Report::error(failure, output) });
    }

    pub(super) fn test_retried(
        &mut self,
        worker: &mut Worker,
        time: u64,
        status: Status,
        failure: Vec<Raised>,
    ) {
        let report = Report::error(failure, worker.peer.channel.take_output());
        let Some(&mut Stage::Testing { test, since }) = worker.job().map(|job| &mut job.stage) else {
            return;
        };
        self.advance(worker, Stage::Testing { test, since: time });
        let report = Report { status, started: since, finished: time, place: worker.next_place(), ..report };
        let round = worker.job().map_or(0, |job| job.unit.round);
        self.session.ledger.attempt_before_own_retry(test, Report { round, ..report });
    }

    fn end_test(&mut self, worker: &mut Worker, mut report: Report) {
        let Some(&mut Stage::Testing { test, since }) = worker.job().map(|job| &mut job.stage) else {
            return;
        };
        self.advance(worker, Stage::After(test));
        if self.session.lends_terminal
            && report.failure.first().is_some_and(|raised| raised.class == "Interrupt")
        {
            self.session.interrupt(Signal::SIGINT as i32);
        }
        report.started = since;
        report.place = worker.next_place();
        self.report(worker, test, report);
    }

    /// A failure that an interruption may have caused says nothing of the test, which counts as not run.
    fn report(&mut self, worker: &mut Worker, test: usize, report: Report) {
        let is_void = worker.dismissed || (self.session.interruption.is_some() && report.status.is_failure());
        if !is_void && report.status.is_failure() && worker.job().is_some_and(|job| job.unit.is_part) {
            let file = &self.session.ledger.catalog.get(test).listing.home;
            let text = format!(
                "{file} was divided among the workers. If its tests need each other, or share a file or port, \
                 `--serial {file}` keeps it whole."
            );
            self.session.ledger.note(NoteKind::Info, text);
        }
        if let Some(job) = worker.job()
            && !is_void
            && job.unreported.remove(&test)
            && self.session.ledger.attempt(test, Report { round: job.unit.round, ..report }) == Verdict::Retry
        {
            job.to_retry.push(test);
        }
    }

    /// Charges what ended a process, or its unit, to whatever was running.
    pub(super) fn blame(&mut self, worker: &mut Worker, failure: Vec<Raised>, output: Output) {
        if worker.dismissed || self.session.interruption.is_some() {
            return;
        }
        let label = worker.phase.activity(&self.session.ledger);
        match &worker.phase {
            Phase::Busy(job) => match &job.stage {
                Stage::Testing { .. } => {
                    return self.end_test(
                        worker,
                        Report { finished: monotonic_microseconds(), ..Report::error(failure, output) },
                    );
                }
                // As when such a hook raises, each of its tests is an error.
                Stage::Entering(tests) => {
                    let tests: Vec<usize> =
                        job.rest().into_iter().filter(|test| tests.contains(test)).collect();
                    if !tests.is_empty() {
                        return self.fail_all(worker, tests, &failure, output);
                    }
                }
                Stage::WarmingUp if !worker.warmup.is_empty() => {
                    return self.spoil(worker, &failure[0].message);
                }
                Stage::WarmingUp | Stage::Beginning => self.give_up(worker),
                Stage::After(_) | Stage::Done | Stage::Leaving => {}
            },
            Phase::Booting(_) => return self.go_on_without(worker.number, &failure[0].message),
            // Another worker would only meet the same end.
            Phase::Forking | Phase::Forked | Phase::Starting => self.give_up(worker),
            Phase::Idle | Phase::Stopping | Phase::Stopped | Phase::Leaving => {}
        }
        self.session.ledger.hook_error(&label, Report::error(failure, output));
    }

    fn fail_all(&mut self, worker: &mut Worker, tests: Vec<usize>, failure: &[Raised], mut output: Output) {
        for test in tests {
            self.report(worker, test, Report::error(failure.to_vec(), std::mem::take(&mut output)));
        }
    }

    /// If the framework went through a unit without running any of it, asking again would go on for ever.
    pub(super) fn fail_if_ignored(&mut self, worker: &mut Worker) {
        let has_excuse = worker.retiring || self.stop.is_some();
        let Some(job) =
            worker.job().filter(|job| !has_excuse && job.unreported.len() == job.unit.tests.len())
        else {
            return;
        };
        let (tests, failure) =
            (job.rest(), failure::plain("QA::NotRun", "the framework did not run this test".to_owned()));
        self.fail_all(worker, tests, &failure, Output::default());
    }

    pub(super) fn close_job(&mut self, worker: &mut Worker) {
        let Some(job) = worker.job() else { return };
        let rest = job.rest();
        if !rest.is_empty() {
            self.queue.put_back(Unit { tests: rest, ..job.unit.clone() });
        }
        for &test in &job.to_retry {
            self.queue.put_back(Unit { tests: vec![test], retry: true, ..job.unit.clone() });
        }
        if job.forks {
            worker.process = None;
        }
        worker.phase = Phase::Idle;
    }
}
