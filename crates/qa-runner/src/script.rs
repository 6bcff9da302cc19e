//! Work that is spelled out process by process, to repeat a run or to try an experiment.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use qa_tapj::{TestKey, WorkerId};

use crate::catalog::Catalog;
use crate::plan::Unit;
use crate::queue::Queue;

/// What one process does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// Each at most once. Outermost groups run in this order; within one, the framework and the seed
    /// decide. So any part of an order that was recorded with this seed is kept.
    pub tests: Vec<TestKey>,
    pub seed: u64,
    /// Loaded first, as a process's recorded warm-up was.
    pub warmup: Vec<String>,
    /// Trials for one worker run in their order. Those for none go to whichever is free.
    pub worker: Option<WorkerId>,
    /// For its results. A lab sets it to the trial's position.
    pub round: u32,
}

/// The units for `trials`, and the keys of the tests in them that are not among those `selected`.
pub(crate) fn units(trials: &[Trial], selected: &[usize], catalog: &Catalog) -> (Vec<Unit>, Vec<TestKey>) {
    let by_key: HashMap<&TestKey, usize> = selected.iter().map(|&test| (catalog.key(test), test)).collect();
    let keys = trials.iter().flat_map(|trial| &trial.tests);
    let missing: indexmap::IndexSet<&TestKey> = keys.filter(|key| !by_key.contains_key(key)).collect();
    let units = trials.iter().map(|trial| {
        let tests: indexmap::IndexSet<usize> =
            trial.tests.iter().filter_map(|key| by_key.get(key).copied()).collect();
        let script = Trial { tests: Vec::new(), warmup: trial.warmup.clone(), ..*trial };
        Unit {
            tests: tests.into_iter().collect(),
            round: trial.round,
            script: Some(Rc::new(script)),
            ..Unit::default()
        }
    });
    (units.filter(|unit| !unit.tests.is_empty()).collect(), missing.into_iter().cloned().collect())
}

pub(crate) struct ScriptQueue {
    lanes: BTreeMap<Option<WorkerId>, VecDeque<Unit>>,
    jobs: u32,
}

impl ScriptQueue {
    pub(crate) fn new(units: Vec<Unit>, jobs: u32) -> Self {
        let mut queue = Self { lanes: BTreeMap::new(), jobs };
        units.into_iter().rev().for_each(|unit| queue.put_back(unit));
        queue
    }

    /// With fewer workers than the script has, they double up.
    fn lane(&self, unit: &Unit) -> Option<WorkerId> {
        unit.script.as_ref()?.worker.map(|worker| WorkerId(worker.0.saturating_sub(1) % self.jobs + 1))
    }

    fn len(&self, lane: Option<WorkerId>) -> usize {
        self.lanes.get(&lane).map_or(0, VecDeque::len)
    }
}

impl Queue for ScriptQueue {
    fn take(&mut self, worker: WorkerId, _running: &[&Unit]) -> Option<Unit> {
        [Some(worker), None].iter().find_map(|lane| self.lanes.get_mut(lane)?.pop_front())
    }

    fn put_back(&mut self, unit: Unit) {
        self.lanes.entry(self.lane(&unit)).or_default().push_front(unit);
    }

    fn needs(&self, worker: WorkerId, coming: usize, _running: &[&Unit]) -> bool {
        self.len(Some(worker)) > 0 || self.len(None) > coming
    }

    fn is_empty(&self) -> bool {
        self.lanes.values().all(VecDeque::is_empty)
    }
}
