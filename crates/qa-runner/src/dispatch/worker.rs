//! What the dispatcher knows of one worker.

use std::ops::Range;
use std::time::Instant;

use qa_tapj::{Place, ProcessId, WorkerId};

use super::phase::{Job, Phase, Stage};
use crate::plan::Unit;
use crate::process::{CapturedOutput, RubyProcess};

pub(super) struct Worker {
    pub(super) number: WorkerId,
    pub(super) process: RubyProcess,
    pub(super) phase: Phase,
    /// The process in which its tests run now, and how many have begun there. `None` until the first has.
    pub(super) test_process: Option<(ProcessId, u32)>,
    /// The worker gets no more units.
    pub(super) is_retiring: bool,
    /// qa has killed the worker for a reason of its own, so no test or hook is to blame.
    pub(super) is_discarded: bool,
    /// The part of the warm-up that the worker was last sent. It has had everything before that too.
    pub(super) warmup: Range<usize>,
    /// The part of its warm-up that no `ProcessStarted` event has recorded yet.
    pub(super) unrecorded_warmup: Vec<String>,
    /// The last process whose event recorded some of its warm-up.
    pub(super) recorded_with: Option<ProcessId>,
}

impl Worker {
    pub(super) fn new(number: WorkerId, process: RubyProcess, phase: Phase) -> Self {
        Self {
            number,
            process,
            phase,
            test_process: None,
            is_retiring: false,
            is_discarded: false,
            warmup: 0..0,
            unrecorded_warmup: Vec::new(),
            recorded_with: None,
        }
    }

    pub(super) fn job(&mut self) -> Option<&mut Job> {
        match &mut self.phase {
            Phase::Busy(job) => Some(job),
            _ => None,
        }
    }

    pub(super) fn advance(&mut self, stage: Stage) {
        if let Some(job) = self.job() {
            (job.stage, job.stage_began) = (stage, Instant::now());
        }
    }

    /// The test that is running, and when it began.
    pub(super) fn running_test(&self) -> Option<(usize, u64)> {
        match self.phase {
            Phase::Busy(Job { stage: Stage::Testing { test, since }, .. }) => Some((test, since)),
            _ => None,
        }
    }

    /// Makes a parked test the running one.
    pub(super) fn resume(&mut self, test: usize) {
        if let Some(job) = self.job()
            && let Some(position) = job.threads.parked.iter().position(|parked| parked.test == test)
        {
            let parked = job.threads.parked.remove(position);
            (job.stage, job.threads.earlier_output) =
                (Stage::Testing { test, since: parked.since }, parked.output);
        }
    }

    /// The running test's output, up to the next marker.
    pub(super) fn take_test_output(&mut self) -> CapturedOutput {
        let latest = self.process.channel.take_output();
        self.after_earlier_output(latest)
    }

    /// Puts what the running test printed before it was parked in front of `latest`.
    pub(super) fn after_earlier_output(&mut self, latest: CapturedOutput) -> CapturedOutput {
        let mut output =
            self.job().map(|job| std::mem::take(&mut job.threads.earlier_output)).unwrap_or_default();
        output.append(latest);
        output
    }

    /// Whether the worker is on its way to take a unit.
    pub(super) fn is_available(&self) -> bool {
        self.phase.will_take_a_unit() && !self.is_retiring
    }

    pub(super) fn next_place(&mut self) -> Option<Place> {
        let (process, count) = self.test_process.as_mut()?;
        *count += 1;
        Some(Place { worker: self.number, process: *process, position: *count - 1 })
    }

    /// Kills the worker, with no blame for what it was running.
    pub(super) fn discard(&mut self) {
        (self.is_discarded, self.is_retiring) = (true, true);
        self.process.kill();
    }
}

/// The units that are in progress.
pub(super) fn running(workers: &[Worker]) -> Vec<&Unit> {
    let units = workers.iter().filter_map(|worker| match &worker.phase {
        Phase::Busy(job) => Some(&job.unit),
        _ => None,
    });
    units.collect()
}
