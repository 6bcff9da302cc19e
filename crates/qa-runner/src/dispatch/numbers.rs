//! Which worker numbers are in use, and which worker holds each resource that cannot be shared.

use std::collections::{BTreeSet, HashMap};

use qa_tapj::WorkerId;

pub(super) struct WorkerNumbers {
    /// The numbers that may still have a worker.
    open: BTreeSet<WorkerId>,
    claims: HashMap<String, WorkerId>,
}

impl WorkerNumbers {
    pub(super) fn new(jobs: u32) -> Self {
        Self { open: (1..=jobs).map(WorkerId).collect(), claims: HashMap::new() }
    }

    /// The numbers that may still have a worker, lowest first.
    pub(super) fn open(&self) -> impl Iterator<Item = WorkerId> {
        self.open.iter().copied()
    }

    pub(super) fn is_open(&self, number: WorkerId) -> bool {
        self.open.contains(&number)
    }

    /// Gives up a number, since another worker with it would only meet the same end as the last.
    pub(super) fn close(&mut self, number: WorkerId) {
        self.open.remove(&number);
    }

    /// Returns whether the worker may use `resource`. If another holds it, only that one's number stays open.
    pub(super) fn claim(&mut self, resource: &str, number: WorkerId) -> bool {
        let holder = *self.claims.entry(resource.to_owned()).or_insert(number);
        if holder != number && self.open.len() > 1 {
            self.open.retain(|open| *open == holder);
        }
        holder == number
    }

    pub(super) fn release_claims(&mut self, number: WorkerId) {
        self.claims.retain(|_, holder| *holder != number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contested_resource_leaves_one_worker() {
        // The claims of three workers in turn, which of them are granted, and the numbers that stay open.
        let check = |claims: &[(&str, u32)], granted: &[bool], open: &[u32]| {
            let mut numbers = WorkerNumbers::new(3);
            let answers = claims.iter().map(|&(resource, number)| numbers.claim(resource, WorkerId(number)));
            assert_eq!(answers.collect::<Vec<_>>(), granted, "{claims:?}");
            assert_eq!(numbers.open().map(|number| number.0).collect::<Vec<_>>(), open, "{claims:?}");
        };
        check(&[("a", 1), ("a", 1)], &[true, true], &[1, 2, 3]);
        check(&[("a", 1), ("b", 2)], &[true, true], &[1, 2, 3]);
        check(&[("a", 2), ("a", 1), ("a", 3)], &[true, false, false], &[2]);
        check(&[("a", 1), ("b", 2), ("a", 2), ("b", 1)], &[true, true, false, false], &[1]);
    }
}
