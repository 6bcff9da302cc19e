//! Finds the few tests that are dramatically slower than the rest, in constant memory.

use std::collections::BTreeMap;

use qa_tapj::{Test, TestId};

use crate::outcome;

const MOST: usize = 5;
const FLOOR_SECONDS: f64 = 0.5;
/// How many times longer than the upper quartile a snail takes. A few slow tests cannot move that quartile.
const FACTOR: f64 = 10.0;
/// How many times longer than the usual first test of a process another must take, since set-up varies.
const SETUP_FACTOR: f64 = 2.0;
const BUCKETS_PER_DOUBLING: f64 = 8.0;

#[derive(Default)]
pub(super) struct Snails {
    all: Histogram,
    /// The tests that were first in their processes, and so paid for whatever the suite sets up on first use.
    first: Histogram,
    /// The slowest tests so far, slowest first. Those that were first are counted apart, so as not to crowd out the rest.
    slowest: Vec<Snail>,
}

/// How many tests took about how long, on a logarithmic scale.
#[derive(Default)]
struct Histogram(BTreeMap<i32, u64>);

pub(super) struct Snail {
    pub(super) id: TestId,
    pub(super) name: String,
    pub(super) seconds: f64,
    /// The test was first in its process.
    pub(super) is_first: bool,
}

impl Snails {
    pub(super) fn add(&mut self, test: &Test) {
        let (seconds, is_first) =
            (test.last.duration, test.last.place.is_some_and(|place| place.position == 0));
        self.all.add(seconds);
        if is_first {
            self.first.add(seconds);
        }
        if seconds < FLOOR_SECONDS {
            return;
        }
        match self.slowest.iter_mut().find(|snail| snail.id == test.id) {
            Some(snail) => snail.seconds = snail.seconds.max(seconds),
            None => self.slowest.push(Snail {
                id: test.id.clone(),
                name: outcome::title(test),
                seconds,
                is_first,
            }),
        }
        self.slowest.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        if let Some(extra) =
            (0..self.slowest.len()).filter(|&index| self.slowest[index].is_first == is_first).nth(MOST)
        {
            self.slowest.remove(extra);
        }
    }

    pub(super) fn found(&self) -> impl Iterator<Item = &Snail> {
        let threshold =
            self.all.quantile(0.75).map_or(f64::INFINITY, |seconds| FLOOR_SECONDS.max(seconds * FACTOR));
        // What the first tests of several processes all take is set-up, and no test's own time.
        let setup = self.first.quantile(0.5).filter(|_| self.first.count() > 1).unwrap_or_default();
        let is_slow = move |snail: &&Snail| match snail.is_first {
            true => snail.seconds >= threshold.max(setup * SETUP_FACTOR),
            false => snail.seconds >= threshold,
        };
        self.slowest.iter().filter(is_slow).take(MOST)
    }

    /// Whether a snail may be slow only because it came first, with no other process to compare it with.
    pub(super) fn may_be_setup(&self, snail: &Snail) -> bool {
        snail.is_first && self.first.count() == 1
    }
}

impl Histogram {
    fn add(&mut self, seconds: f64) {
        *self.0.entry((seconds.max(1e-6).log2() * BUCKETS_PER_DOUBLING).round() as i32).or_default() += 1;
    }

    fn count(&self) -> u64 {
        self.0.values().sum()
    }

    fn quantile(&self, share: f64) -> Option<f64> {
        let rank = (self.count().checked_sub(1)? as f64 * share) as u64;
        let mut seen = 0;
        let (&bucket, _) = self.0.iter().find(|&(_, tests)| {
            seen += tests;
            seen > rank
        })?;
        Some((f64::from(bucket) / BUCKETS_PER_DOUBLING).exp2())
    }
}
