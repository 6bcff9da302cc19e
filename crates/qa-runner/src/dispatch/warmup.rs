//! The warm-up: what children have had to load, which every worker loads before its next fork.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;

/// The number of workers lost to the warm-up at which it is given up, since it then costs more than it saves.
const MAX_SPOILED_WORKERS: u32 = 2;

#[derive(Default)]
pub(crate) struct Warmup {
    /// The entries in the order to load them, each with whether it is still trusted.
    entries: IndexMap<String, bool>,
    /// The lazy values that one child has built. A value that no other child needs is not worth building.
    built_once: HashSet<String>,
    spoiled_workers: u32,
}

impl Warmup {
    pub(crate) fn learn(&mut self, entries: Vec<String>) {
        for entry in entries {
            if !entry.starts_with("value ") || !self.built_once.insert(entry.clone()) {
                self.entries.entry(entry).or_insert(true);
            }
        }
    }

    /// The positions of the entries that a worker still lacks, if it has had the first `known`.
    pub(crate) fn after(&self, known: usize) -> Range<usize> {
        known..if self.is_given_up() { known } else { self.entries.len() }
    }

    pub(crate) fn is_given_up(&self) -> bool {
        self.spoiled_workers >= MAX_SPOILED_WORKERS
    }

    pub(crate) fn entries(&self, batch: Range<usize>) -> impl Iterator<Item = &String> {
        self.entries[batch].iter().filter(|(_, trusted)| **trusted).map(|(entry, _)| entry)
    }

    /// Drops a batch whose loading went wrong. Children go on loading its entries themselves.
    pub(crate) fn distrust(&mut self, batch: Range<usize>) {
        self.entries[batch].values_mut().for_each(|trusted| *trusted = false);
        self.spoiled_workers += 1;
    }
}
