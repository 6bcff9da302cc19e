//! Decides how many jobs a run has, from the user's flag, the environment, the suite's own setting and
//! the tests' history.

use super::costs::Load;
use super::mode::Mode;
use super::units::{MIN_SAVING_OF_SETUP, Unit, run_length};
use crate::config::{Config, Execution, JobsOrigin};
use crate::protocol::SuiteInfo;

/// The seconds that it costs to fork and end one more worker.
const WORKER_SECONDS: f64 = 0.02;
/// The least share of their time that tests must wait. Less may be the noise of a virtual machine.
const MIN_WAITING: f64 = 0.2;
const MOST_WORKERS_ON_A_CORE: u32 = 4;
/// The least time that more workers than cores must save, in seconds and as a share of the run.
const MIN_SAVING: f64 = 0.2;
const MIN_SAVING_SHARE: f64 = 0.1;

/// Returns the number of jobs, and a line for the user if Rails' settings decided it.
pub(super) fn wanted_jobs(execution: &Execution, info: &SuiteInfo) -> (u32, Option<String>) {
    let (jobs, source) = match (execution.jobs_origin, &info.workers) {
        (JobsOrigin::ParallelWorkers, _) => (execution.jobs.get(), "PARALLEL_WORKERS"),
        (JobsOrigin::Cores, Some((workers, call))) => (workers.get(), call.as_str()),
        (JobsOrigin::Cores, None) | (JobsOrigin::Chosen, _) => return (execution.jobs.get(), None),
    };
    let workers = if jobs == 1 { "one worker".to_owned() } else { format!("{jobs} workers") };
    (jobs, Some(format!("{source} asks for {workers}. `--jobs N` overrides it.")))
}

/// The fewest workers that run `units` about as soon as `jobs` would, if each needs `setup` seconds before its
/// tests are up to speed, and each but the first needs `boot` seconds before that.
pub(super) fn fewest(units: &[Unit], jobs: u32, setup: f64, boot: f64) -> u32 {
    let enough = run_length(units, jobs) + WORKER_SECONDS + setup * MIN_SAVING_OF_SETUP + boot / 2.0;
    let least = (run_length(units, 1) / enough).ceil().max(1.0) as u32;
    (least..jobs).find(|fewer| run_length(units, *fewer) <= enough).unwrap_or(jobs)
}

/// Whether more workers than cores are safe. They are not if each needs something that was set up for as many
/// workers as there are cores, or if the run is meant to repeat tests under known conditions.
pub(super) fn may_exceed_cores(config: &Config, info: &SuiteInfo, mode: &Mode) -> bool {
    let execution = &config.execution;
    let has_server = info.environment.database.as_ref().is_some_and(|adapter| !adapter.starts_with("sqlite"));
    let repeats = execution.runs.get() > 1 || execution.vet.is_some();
    execution.warmup && !mode.boots_per_worker() && !has_server && !repeats && execution.quarantine.is_empty()
}

/// The number of workers that keeps `cores` busy with this load, and that fits in half of the free memory.
pub(super) fn for_waiting_tests(cores: u32, load: Load, free_bytes: u64) -> u32 {
    if load.waiting < MIN_WAITING {
        return cores;
    }
    let busy = (f64::from(cores) / (1.0 - load.waiting)).ceil() as u32;
    let fitting = u32::try_from(free_bytes / 2 / load.bytes.max(1)).unwrap_or(u32::MAX);
    busy.min(cores * MOST_WORKERS_ON_A_CORE).min(fitting).max(cores)
}

/// Whether to put more workers than cores on a run, if that shortens it from `length` to `crowded` seconds.
pub(super) fn is_worth_crowding(length: f64, crowded: f64) -> bool {
    length - crowded >= MIN_SAVING.max(length * MIN_SAVING_SHARE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_must_save_more_than_it_costs() {
        // The units' seconds, the set-up, the boot, and how many of four workers are used.
        for (seconds, setup, boot, expected) in [
            (&[1.0, 1.0, 1.0, 1.0][..], 0.0, 0.0, 4),
            (&[0.005, 0.005, 0.005, 0.005], 0.0, 0.0, 1),
            (&[3.0, 1.0, 1.0, 1.0], 0.0, 0.0, 2),
            (&[0.4, 0.3], 1.5, 0.0, 1),
            (&[4.0, 3.0], 1.5, 0.0, 2),
            (&[1.0, 1.0], 0.0, 3.0, 1),
        ] {
            let units: Vec<_> = seconds.iter().map(|&seconds| Unit { seconds, ..Unit::default() }).collect();
            assert_eq!(fewest(&units, 4, setup, boot), expected, "{seconds:?} {setup} {boot}");
        }
    }

    #[test]
    fn waiting_tests_get_more_workers_within_the_limits() {
        let jobs = |waiting, free_bytes| for_waiting_tests(2, Load { waiting, bytes: 100 }, free_bytes);
        assert_eq!([0.0, 0.15, 0.3, 0.5, 1.0].map(|waiting| jobs(waiting, u64::MAX)), [2, 2, 3, 4, 8]);
        assert_eq!([0, 700].map(|free| jobs(0.9, free)), [2, 3]);
    }
}
