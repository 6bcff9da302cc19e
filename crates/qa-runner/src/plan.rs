//! Divides the selected tests into units of work, and puts the biggest first.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::{Squash, Trial};

/// Tests that one process runs in one go.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Unit {
    pub(crate) tests: Vec<usize>,
    /// Numbers the file that the tests belong to.
    pub(crate) file: usize,
    /// It may not run beside another such unit.
    pub(crate) serial: bool,
    /// It needs a process in which no test has run, and none of its file's tests running beside it.
    pub(crate) retry: bool,
    pub(crate) round: u32,
    /// Its own seed, warm-up and worker, if it is not left to the run.
    pub(crate) script: Option<Rc<Trial>>,
}

/// What planning needs to know of a test.
pub(crate) struct Item<'a> {
    pub(crate) test: usize,
    pub(crate) file: &'a str,
    pub(crate) serial: bool,
    /// From history.
    pub(crate) seconds: Option<f64>,
}

/// `items` come in the framework's order, which a single job keeps, having nothing to balance.
pub(crate) fn plan(items: &[Item<'_>], squash: Squash, jobs: u32) -> Vec<Unit> {
    let unit = |items: &[&Item<'_>], file: usize, serial: bool| Unit {
        tests: items.iter().map(|item| item.test).collect(),
        file,
        serial: serial && jobs > 1,
        ..Unit::default()
    };
    if jobs == 1 && squash == Squash::All && !items.is_empty() {
        return vec![unit(&items.iter().collect::<Vec<_>>(), 0, false)];
    }
    let mut files: IndexMap<&str, Vec<&Item<'_>>> = IndexMap::new();
    items.iter().for_each(|item| files.entry(item.file).or_default().push(item));

    let guess = typical_seconds(items);
    let mut weighed = Vec::new();
    for (file, items) in files.values().enumerate() {
        let serial = items.iter().any(|item| item.serial);
        for part in items.chunks(if squash == Squash::None { 1 } else { items.len() }) {
            let seconds: f64 = part.iter().map(|item| item.seconds.unwrap_or(guess)).sum();
            weighed.push((seconds, unit(part, file, serial)));
        }
    }
    if jobs > 1 {
        weighed.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    }
    weighed.into_iter().map(|(_, unit)| unit).collect()
}

/// The mean, since it is sums that are compared. With no history at all, files rank by their number of tests.
fn typical_seconds(items: &[Item<'_>]) -> f64 {
    let known: Vec<f64> = items.iter().filter_map(|item| item.seconds).collect();
    if known.is_empty() { 1.0 } else { known.iter().sum::<f64>() / known.len() as f64 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FILES: [&str; 5] = ["a", "b", "c", "d", "e"];

    fn items(tests: &[(usize, Option<f64>)]) -> Vec<Item<'static>> {
        let item = |(test, &(file, seconds)): (usize, &(usize, Option<f64>))| Item {
            test,
            file: FILES[file],
            serial: file == 0,
            seconds,
        };
        tests.iter().enumerate().map(item).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_test_is_planned_once(
            tests in prop::collection::vec((0..FILES.len(), prop::option::of(0.0..9.0)), 0..60),
            squash in prop::sample::select(&[Squash::None, Squash::File, Squash::All][..]),
            jobs in 1..5_u32,
        ) {
            let units = plan(&items(&tests), squash, jobs);
            let mut planned: Vec<usize> = units.iter().flat_map(|unit| unit.tests.clone()).collect();
            planned.sort_unstable();
            prop_assert_eq!(planned, (0..tests.len()).collect::<Vec<_>>());
            for unit in &units {
                prop_assert!(unit.tests.is_sorted() && !unit.tests.is_empty());
                prop_assert!(squash != Squash::None || unit.tests.len() == 1);
                prop_assert!(jobs == 1 || unit.tests.iter().all(|test| unit.serial == (tests[*test].0 == 0)));
            }
        }
    }

    #[test]
    fn history_outranks_the_number_of_tests() {
        let first = |seconds: [Option<f64>; 3]| {
            plan(&items(&[(1, seconds[0]), (2, seconds[1]), (2, seconds[2])]), Squash::File, 2)
                .remove(0)
                .tests
        };
        assert_eq!(first([None; 3]), [1, 2]);
        assert_eq!(first([Some(5.0), Some(0.1), Some(0.1)]), [0]);
    }
}
