//! Follows tests that run at the same time on threads of one process, as those of `parallelize_me!` do.
//!
//! A worker's messages and output are always about one test, the running one. The job's other tests in flight
//! are *parked* until the worker switches back to them.

use qa_tapj::NoteKind;

use super::phase::{ParkedTest, Stage};
use super::state::Dispatcher;
use super::worker::Worker;
use crate::process::CapturedOutput;
use crate::protocol::WireException;

impl Dispatcher<'_, '_> {
    /// Parks the running test with its output so far, and makes `next` the running test.
    pub(super) fn switch_test(&mut self, worker: &mut Worker, next: Option<usize>) {
        if let Some((test, since)) = worker.running_test() {
            let output = worker.take_test_output();
            worker.advance(Stage::After(test));
            if let Some(job) = worker.job() {
                job.threads.parked.push(ParkedTest { test, since, output });
            }
        } else {
            self.session.ledger.show(worker.process.channel.take_output());
        }
        if let Some(test) = next {
            worker.resume(test);
        }
    }

    /// Charges what ended a process to every test in flight, since any of them may be the cause.
    pub(super) fn fail_tests_in_flight(
        &mut self,
        worker: &mut Worker,
        failure: &[WireException],
        mut output: CapturedOutput,
    ) {
        let mut in_flight = Vec::from_iter(worker.running_test().map(|(test, _)| test));
        in_flight.extend(worker.job().iter().flat_map(|job| &job.threads.parked).map(|parked| parked.test));
        for &test in &in_flight {
            worker.resume(test);
            let failure = failure.to_vec();
            self.fail_running_test(worker, failure, std::mem::take(&mut output));
        }
        if in_flight.len() > 1 {
            let text = "a process ended while several tests ran on its threads, so each of them has the error. \
                        `--squash none` runs them apart, to show which is the cause.";
            self.session.ledger.note(NoteKind::Info, text.to_owned());
        }
    }
}
