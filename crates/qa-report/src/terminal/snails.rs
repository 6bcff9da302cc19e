//! Finds the few tests that are dramatically slower than the rest, in constant memory.

use std::collections::BTreeMap;

use qa_tapj::{Test, TestId};

use crate::outcome;

const MOST: usize = 5;
const FLOOR_SECONDS: f64 = 0.5;
/// How many times longer than the upper quartile a snail takes. A few slow tests cannot move that quartile.
const FACTOR: f64 = 10.0;
const BUCKETS_PER_DOUBLING: f64 = 8.0;

#[derive(Default)]
pub(super) struct Snails {
    /// How many tests took about how long, on a logarithmic scale.
    histogram: BTreeMap<i32, u64>,
    /// The slowest tests so far, slowest first.
    slowest: Vec<Snail>,
}

pub(super) struct Snail {
    pub(super) id: TestId,
    pub(super) name: String,
    pub(super) seconds: f64,
}

impl Snails {
    pub(super) fn add(&mut self, test: &Test) {
        let seconds = test.last.duration.max(1e-6);
        *self.histogram.entry((seconds.log2() * BUCKETS_PER_DOUBLING).round() as i32).or_default() += 1;
        if seconds < FLOOR_SECONDS {
            return;
        }
        match self.slowest.iter_mut().find(|snail| snail.id == test.id) {
            Some(snail) => snail.seconds = snail.seconds.max(seconds),
            None => self.slowest.push(Snail { id: test.id.clone(), name: outcome::title(test), seconds }),
        }
        self.slowest.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        self.slowest.truncate(MOST);
    }

    pub(super) fn found(&self) -> impl Iterator<Item = &Snail> {
        let threshold = self.upper_quartile().map_or(f64::INFINITY, |seconds| seconds * FACTOR);
        self.slowest.iter().filter(move |snail| snail.seconds >= threshold)
    }

    fn upper_quartile(&self) -> Option<f64> {
        let rank = self.histogram.values().sum::<u64>().checked_sub(1)? * 3 / 4;
        let mut seen = 0;
        let (&bucket, _) = self.histogram.iter().find(|&(_, tests)| {
            seen += tests;
            seen > rank
        })?;
        Some((f64::from(bucket) / BUCKETS_PER_DOUBLING).exp2())
    }
}
