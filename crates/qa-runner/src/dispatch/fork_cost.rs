//! Adds up what children cost, to tell the user when `--squash all` would pay.

use std::time::Instant;

/// The least cost that is worth advice, whatever its share of the run.
const MIN_SECONDS: f64 = 0.2;
const MIN_SHARE: f64 = 0.25;

/// The seconds that forking has cost, over all workers. It leaves out what children lose to cold caches,
/// which cannot be measured.
#[derive(Default)]
pub(super) struct ForkCost(f64);

impl ForkCost {
    pub(super) fn add(&mut self, seconds: f64) {
        self.0 += seconds;
    }

    pub(super) fn add_time_since(&mut self, start: Instant) {
        self.add(start.elapsed().as_secs_f64());
    }

    pub(super) fn advice(&self, run_seconds: f64, jobs: u32) -> Option<String> {
        let seconds = self.0 / f64::from(jobs);
        (seconds > MIN_SECONDS.max(run_seconds * MIN_SHARE)).then(|| {
            format!(
                "forking per file took about {seconds:.1} s of {run_seconds:.1} s. `squash = \"all\"` in qa.toml would \
                 save that, but files would no longer be isolated from each other."
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speaks_only_of_more_than_a_quarter_of_the_run() {
        let cost = ForkCost(6.0);
        assert!(cost.advice(10.0, 2).is_some_and(|line| line.contains("3.0 s of 10.0 s")));
        assert_eq!(cost.advice(13.0, 2), None);
    }
}
