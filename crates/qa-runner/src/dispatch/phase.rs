//! Where a worker stands, and what follows from that: what to blame for a death, and what is left to run.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Instant;

use crate::boot::Boot;
use crate::catalog::Catalog;
use crate::plan::Unit;
use crate::process::CapturedOutput;

pub(super) enum Phase {
    /// The worker loads the suite by itself.
    Booting(Box<Boot>),
    /// The loader has been asked to fork the worker.
    Forking,
    /// The worker has the suite loaded, and waits to be told to work.
    Forked,
    /// The worker runs the hooks that come before the suite.
    Starting,
    Idle,
    Busy(Job),
    /// The worker runs the hooks that come after the suite.
    Stopping,
    /// The worker runs its exit hooks.
    Exiting,
    /// The worker booted by itself, and waits to hear whether it is the one to conclude the run.
    Stopped,
}

/// A unit in progress.
pub(super) struct Job {
    pub(super) unit: Unit,
    /// The unit's tests that have had no attempt yet.
    pub(super) unreported: HashSet<usize>,
    pub(super) to_retry: Vec<usize>,
    pub(super) stage: Stage,
    pub(super) stage_began: Instant,
    /// The unit runs in a child, which must be gone before the next unit can start.
    pub(super) forks: bool,
    pub(super) threads: Box<Threads>,
}

/// What a job keeps while its tests overlap on threads.
#[derive(Default)]
pub(super) struct Threads {
    /// The tests that are in flight on other threads than the running test's.
    pub(super) parked: Vec<ParkedTest>,
    /// What the running test printed before it was last parked.
    pub(super) earlier_output: CapturedOutput,
}

/// A test in flight that the worker's messages are not about for now.
pub(super) struct ParkedTest {
    pub(super) test: usize,
    pub(super) since: u64,
    pub(super) output: CapturedOutput,
}

#[derive(Clone, Debug)]
pub(super) enum Stage {
    /// The worker has yet to fork.
    WarmingUp,
    /// No test has been reported yet.
    Beginning,
    /// The hooks that come before these tests are running.
    Entering(RangeInclusive<usize>),
    Testing {
        test: usize,
        since: u64,
    },
    /// This test is over, and the next has not begun.
    After(usize),
    /// The tests are over. Suite hooks may follow, in a child that runs them.
    Done,
    /// The child runs its exit hooks.
    Exiting,
}

/// What a death, or an exception outside any test, is charged to.
#[derive(Debug, PartialEq)]
pub(super) enum Culprit {
    /// The test that was running.
    RunningTest,
    /// The tests whose class or group hook was running, as when such a hook raises.
    Tests(Vec<usize>),
    Warmup,
    /// The worker's own boot.
    Boot,
    /// A hook that comes before any test, which another worker would meet too.
    EarlyHook,
    Hook,
}

impl Job {
    pub(super) fn new(unit: Unit, forks: bool) -> Self {
        let (stage, unreported) =
            (if forks { Stage::WarmingUp } else { Stage::Beginning }, unit.tests.iter().copied().collect());
        let (to_retry, threads) = Default::default();
        Self { unreported, unit, to_retry, stage, stage_began: Instant::now(), forks, threads }
    }

    /// The tests that have had no attempt, in the unit's order.
    pub(super) fn rest(&self) -> Vec<usize> {
        self.unit.tests.iter().copied().filter(|test| self.unreported.contains(test)).collect()
    }

    /// The units that go back to the queue when the job ends: its rest, and one for each retry.
    pub(super) fn leftovers(&self) -> impl Iterator<Item = Unit> {
        let rest = Some(self.rest()).filter(|rest| !rest.is_empty());
        let retries =
            self.to_retry.iter().map(|&test| Unit { tests: vec![test], retry: true, ..self.unit.clone() });
        rest.map(|tests| Unit { tests, ..self.unit.clone() }).into_iter().chain(retries)
    }
}

impl Phase {
    /// Whether the worker is on its way to ask for a unit.
    pub(super) fn will_take_a_unit(&self) -> bool {
        matches!(self, Self::Booting(_) | Self::Forking | Self::Forked | Self::Starting | Self::Idle)
    }

    /// What to blame if the process ends now. `has_warmup` says that the worker was given something to load.
    pub(super) fn culprit(&self, has_warmup: bool) -> Culprit {
        match self {
            Self::Busy(job) => match &job.stage {
                Stage::Testing { .. } => Culprit::RunningTest,
                Stage::Entering(range) => {
                    let tests: Vec<usize> =
                        job.rest().into_iter().filter(|test| range.contains(test)).collect();
                    if tests.is_empty() { Culprit::Hook } else { Culprit::Tests(tests) }
                }
                Stage::WarmingUp if has_warmup => Culprit::Warmup,
                Stage::WarmingUp | Stage::Beginning => Culprit::EarlyHook,
                Stage::After(_) | Stage::Done | Stage::Exiting => Culprit::Hook,
            },
            Self::Booting(_) => Culprit::Boot,
            Self::Forking | Self::Forked | Self::Starting => Culprit::EarlyHook,
            Self::Idle | Self::Stopping | Self::Stopped | Self::Exiting => Culprit::Hook,
        }
    }

    /// What is running, as the label of an error or the subject of a warning.
    pub(super) fn activity(&self, catalog: &Catalog) -> String {
        let entry = |test: usize| catalog.get(test);
        match self {
            Self::Booting(boot) => boot.activity(),
            Self::Forking | Self::Forked | Self::Starting => "a hook before the suite".to_owned(),
            Self::Idle | Self::Stopped => "an idle worker".to_owned(),
            Self::Stopping => "a hook after the suite".to_owned(),
            Self::Exiting => "an exit hook".to_owned(),
            Self::Busy(job) => match &job.stage {
                Stage::WarmingUp => "the warm-up".to_owned(),
                Stage::Beginning => "a hook before the suite".to_owned(),
                Stage::Entering(tests) => {
                    format!("a hook before {}", entry(*tests.start()).group.groups.join(" "))
                }
                Stage::Testing { test, .. } => format!("{} ({})", entry(*test).name(), entry(*test).id()),
                Stage::After(test) => format!("a hook after {}", entry(*test).group.groups[0]),
                Stage::Done => "a hook after the suite".to_owned(),
                Stage::Exiting => "an exit hook".to_owned(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A job of the tests 5, 3, 4 and 6, of which 5 has had its attempt.
    fn job(stage: Stage) -> Job {
        let mut job =
            Job { stage, ..Job::new(Unit { tests: vec![5, 3, 4, 6], round: 2, ..Unit::default() }, true) };
        job.unreported.remove(&5);
        job
    }

    #[test]
    fn a_death_is_charged_to_what_was_running() {
        let busy = |stage| Phase::Busy(job(stage));
        for (phase, has_warmup, culprit) in [
            (busy(Stage::Testing { test: 3, since: 0 }), true, Culprit::RunningTest),
            (busy(Stage::Entering(4..=9)), true, Culprit::Tests(vec![4, 6])),
            (busy(Stage::Entering(5..=5)), true, Culprit::Hook),
            (busy(Stage::WarmingUp), true, Culprit::Warmup),
            (busy(Stage::WarmingUp), false, Culprit::EarlyHook),
            (busy(Stage::Beginning), true, Culprit::EarlyHook),
            (busy(Stage::After(5)), true, Culprit::Hook),
            (busy(Stage::Exiting), true, Culprit::Hook),
            (Phase::Booting(Box::default()), false, Culprit::Boot),
            (Phase::Starting, false, Culprit::EarlyHook),
            (Phase::Stopping, false, Culprit::Hook),
        ] {
            assert_eq!(phase.culprit(has_warmup), culprit);
        }
    }

    #[test]
    fn the_rest_of_a_unit_and_each_retry_go_back_to_the_queue() {
        let leftovers =
            |job: Job| job.leftovers().map(|unit| (unit.tests, unit.retry, unit.round)).collect::<Vec<_>>();
        let cut_short = || Job { to_retry: vec![5], ..job(Stage::Done) };
        assert_eq!(leftovers(cut_short()), [(vec![3, 4, 6], false, 2), (vec![5], true, 2)]);
        assert_eq!(leftovers(Job { unreported: HashSet::new(), ..cut_short() }), [(vec![5], true, 2)]);
        assert_eq!(leftovers(Job { unreported: HashSet::new(), ..job(Stage::Done) }), []);
    }
}
