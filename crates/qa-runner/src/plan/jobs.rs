//! Decides how many jobs a run has, from the user's flag, the environment and the suite's own setting.

use crate::config::{Execution, JobsOrigin};
use crate::protocol::SuiteInfo;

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
