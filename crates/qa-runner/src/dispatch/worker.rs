//! What the dispatcher knows of one worker.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use qa_tapj::{Place, ProcessId, WorkerId};

use crate::boot::Boot;
use crate::ledger::Ledger;
use crate::plan::Unit;
use crate::process::Peer;

/// How long qa lets messages gather while no worker is near the end of its unit.
pub(super) const NAP: Duration = Duration::from_millis(1);
/// More tests than even the quickest get through in that time.
const TESTS_IN_A_NAP: usize = 60;

pub(super) struct Worker {
    pub(super) number: WorkerId,
    pub(super) peer: Peer,
    pub(super) phase: Phase,
    /// The process in which its tests run now, once one has, and how many have.
    pub(super) process: Option<(ProcessId, u32)>,
    /// It gets no more units.
    pub(super) retiring: bool,
    /// qa has killed it for a reason of its own, so no test or hook is to blame.
    pub(super) dismissed: bool,
    /// The part of the warm-up that it was last sent, which ends all that it has had.
    pub(super) warmup: Range<usize>,
    /// What of its warm-up has not been recorded, and the last process with which it was.
    pub(super) unrecorded_warmup: Vec<String>,
    pub(super) recorded_with: Option<ProcessId>,
}

pub(super) enum Phase {
    /// It loads the suite by itself.
    Booting(Box<Boot>),
    Forking,
    /// It has the suite loaded, and waits to be told to work.
    Forked,
    /// It runs the hooks that come before the suite.
    Starting,
    Idle,
    Busy(Job),
    /// It runs the hooks that come after the suite.
    Stopping,
    /// It runs its exit hooks.
    Leaving,
    /// It booted by itself, and waits to hear whether it is the one to conclude the run.
    Stopped,
}

/// A unit in progress.
pub(super) struct Job {
    pub(super) unit: Unit,
    pub(super) unreported: HashSet<usize>,
    pub(super) to_retry: Vec<usize>,
    pub(super) stage: Stage,
    pub(super) stage_began: Instant,
    /// Its child must be gone before the next unit can start.
    pub(super) forks: bool,
}

pub(super) enum Stage {
    /// The worker has yet to fork.
    WarmingUp,
    /// Nothing has been heard of any test.
    Beginning,
    /// In the hooks that come before these tests.
    Entering(RangeInclusive<usize>),
    Testing {
        test: usize,
        since: u64,
    },
    After(usize),
    /// The tests are over. Suite hooks may follow, in a child that runs them.
    Done,
    /// The child runs its exit hooks.
    Leaving,
}

impl Job {
    pub(super) fn new(unit: Unit, forks: bool) -> Self {
        let stage = if forks { Stage::WarmingUp } else { Stage::Beginning };
        Self {
            unreported: unit.tests.iter().copied().collect(),
            unit,
            to_retry: Vec::new(),
            stage,
            stage_began: Instant::now(),
            forks,
        }
    }

    /// In the unit's order.
    pub(super) fn rest(&self) -> Vec<usize> {
        self.unit.tests.iter().copied().filter(|test| self.unreported.contains(test)).collect()
    }
}

impl Worker {
    pub(super) fn new(number: WorkerId, peer: Peer, phase: Phase) -> Self {
        Self {
            number,
            peer,
            phase,
            process: None,
            retiring: false,
            dismissed: false,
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

    pub(super) fn next_place(&mut self) -> Option<Place> {
        let (process, count) = self.process.as_mut()?;
        *count += 1;
        Some(Place { worker: self.number, process: *process, position: *count - 1 })
    }

    /// A test that prints much would soon wait for its pipe to be emptied.
    pub(super) fn can_go_unheard(&self) -> bool {
        matches!(&self.phase, Phase::Busy(job) if job.unreported.len() > TESTS_IN_A_NAP)
            && !self.peer.channel.is_flooded()
    }

    pub(super) fn is_testing(&self) -> bool {
        matches!(self.phase, Phase::Busy(Job { stage: Stage::Testing { .. }, .. }))
    }

    pub(super) fn dismiss(&mut self) {
        (self.dismissed, self.retiring) = (true, true);
        self.peer.kill();
    }
}

impl Phase {
    /// It will ask for a unit.
    pub(super) fn is_coming(&self) -> bool {
        matches!(self, Self::Booting(_) | Self::Forking | Self::Forked | Self::Starting | Self::Idle)
    }

    /// What is running, as the label of an error or the subject of a warning.
    pub(super) fn activity(&self, ledger: &Ledger<'_>) -> String {
        let entry = |test: usize| ledger.catalog.get(test);
        match self {
            Self::Booting(boot) => boot.activity(),
            Self::Forking | Self::Forked | Self::Starting => "a hook before the suite".to_owned(),
            Self::Idle | Self::Stopped => "an idle worker".to_owned(),
            Self::Stopping => "a hook after the suite".to_owned(),
            Self::Leaving => "an exit hook".to_owned(),
            Self::Busy(job) => match &job.stage {
                Stage::WarmingUp => "the warm-up".to_owned(),
                Stage::Beginning => "a hook before the suite".to_owned(),
                Stage::Entering(tests) => {
                    format!("a hook before {}", entry(*tests.start()).listing.groups.join(" "))
                }
                Stage::Testing { test, .. } => format!("{} ({})", entry(*test).name(), entry(*test).id()),
                Stage::After(test) => format!("a hook after {}", entry(*test).listing.groups[0]),
                Stage::Done => "a hook after the suite".to_owned(),
                Stage::Leaving => "an exit hook".to_owned(),
            },
        }
    }
}
