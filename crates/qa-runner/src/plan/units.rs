//! Divides the selected tests into units of work, and puts the biggest first.

use std::rc::Rc;

use indexmap::IndexMap;
use qa_suite::Squash;

use crate::config::Trial;

/// The least time that dividing a file must save, in seconds and as a share of the run.
const MIN_SAVING: f64 = 0.2;
const MIN_SAVING_SHARE: f64 = 0.05;
/// The share of its set-up that one more process must save on top of that. Set-ups slow each other down, and
/// only the part that falls on a process's first test can be measured.
pub(super) const MIN_SAVING_OF_SETUP: f64 = 0.5;
/// How many parts of a divided file fit in one worker's share of the run, if a part needs no process of its own.
const PARTS_OF_A_SHARE: f64 = 8.0;
const MIN_PART: f64 = 0.1;
/// How many batches, at the least, each worker's share of the remaining time is divided into.
const BATCHES_OF_A_SHARE: f64 = 32.0;
/// The seconds that a test is taken to last when there is no history.
const UNKNOWN_TEST: f64 = 0.002;

/// Tests that one process runs in one go.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Unit {
    pub(crate) tests: Vec<usize>,
    /// The number of the file that the tests belong to.
    pub(crate) file: usize,
    /// How long the unit is expected to take, with its set-up if it gets a process of its own.
    pub(crate) seconds: f64,
    /// Whether the unit must not run beside another serial unit.
    pub(crate) serial: bool,
    /// A bit for each collision that the unit's files were in. Units with a bit in common run apart.
    pub(crate) collisions: u64,
    /// Whether the unit is a retry, which needs a process in which no test has run, and none of its file's
    /// tests running beside it.
    pub(crate) retry: bool,
    /// Whether the unit is part of a file that was divided, so as not to hold up the end of the run.
    pub(crate) is_part: bool,
    pub(crate) round: u32,
    /// The unit's own seed, warm-up and worker, if they are not left to the run.
    pub(crate) trial: Option<Rc<Trial>>,
}

/// What planning needs to know of a test.
pub(crate) struct Item<'a> {
    pub(crate) test: usize,
    pub(crate) file: &'a str,
    pub(crate) serial: bool,
    /// Tests of one file that have an equal value run in one process.
    pub(crate) affinity: Option<u64>,
    /// The test's own recent duration, if the archive has one.
    pub(crate) seconds: Option<f64>,
    /// The seconds that a process spends once, before it can run tests of this file at their own pace.
    pub(crate) setup: f64,
}

/// Divides `items`, which come in the framework's order, into units. A single job keeps that order, since it
/// has nothing to balance.
pub(crate) fn plan_units(items: &[Item<'_>], squash: Squash, jobs: u32) -> Vec<Unit> {
    let guess = typical_seconds(items);
    let weigh = |items: &[&Item<'_>]| items.iter().map(|item| item.seconds.unwrap_or(guess)).sum::<f64>();
    let unit = |items: &[&Item<'_>], file: usize, serial: bool| Unit {
        tests: items.iter().map(|item| item.test).collect(),
        file,
        seconds: weigh(items) + if squash == Squash::All { 0.0 } else { items[0].setup },
        serial: serial && jobs > 1,
        ..Unit::default()
    };
    if jobs == 1 && squash == Squash::All && !items.is_empty() {
        return vec![unit(&items.iter().collect::<Vec<_>>(), 0, false)];
    }
    let mut files: IndexMap<&str, Vec<&Item<'_>>> = IndexMap::new();
    items.iter().for_each(|item| files.entry(item.file).or_default().push(item));

    let mut units = Vec::new();
    for (file, items) in files.values().enumerate() {
        let serial = items.iter().any(|item| item.serial);
        let parts = items.chunks(if squash == Squash::None { 1 } else { items.len() });
        units.extend(parts.map(|part| unit(part, file, serial)));
    }
    if jobs == 1 {
        return units;
    }
    let longest_first =
        |units: &mut Vec<Unit>| units.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
    longest_first(&mut units);

    // Only the longest few files can be what holds up the end.
    let share = run_length(&units, 1) / f64::from(jobs);
    let candidates =
        units.iter().take(jobs as usize + 1).filter(|unit| squash != Squash::None && !unit.serial);
    for file in candidates.map(|unit| unit.file).collect::<Vec<_>>() {
        let (items, length) = (&files[file], run_length(&units, jobs));
        let worthwhile = MIN_SAVING.max(share * MIN_SAVING_SHARE) + items[0].setup * MIN_SAVING_OF_SETUP;
        if length - share < worthwhile {
            continue;
        }
        // Each fork pays the set-up again, so forks get no more parts than can run at once.
        let count = (weigh(items) / (share / PARTS_OF_A_SHARE).max(MIN_PART)).ceil().max(1.0) as usize;
        let count = if squash == Squash::All { count } else { count.min(jobs as usize) };
        let mut divided: Vec<_> = units.iter().filter(|unit| unit.file != file).cloned().collect();
        let parts = divide(items, count, &weigh);
        divided.extend(parts.iter().map(|part| Unit { is_part: true, ..unit(part, file, false) }));
        longest_first(&mut divided);
        if length - run_length(&divided, jobs) >= worthwhile {
            units = divided;
        }
    }
    if squash == Squash::All { batch(units, jobs) } else { units }
}

/// Joins small files, so that a worker seldom waits for its next unit. Batches shrink toward the end.
fn batch(units: Vec<Unit>, jobs: u32) -> Vec<Unit> {
    let mut left = run_length(&units, 1);
    let mut batches = Vec::<Unit>::new();
    for unit in units {
        let room = left / f64::from(jobs) / BATCHES_OF_A_SHARE - unit.seconds;
        left -= unit.seconds;
        let is_plain = |unit: &Unit| !unit.serial && !unit.is_part;
        match batches.last_mut().filter(|last| last.seconds <= room && is_plain(last) && is_plain(&unit)) {
            Some(last) => {
                last.seconds += unit.seconds;
                last.tests.extend(unit.tests);
            }
            None => batches.push(unit),
        }
    }
    batches
}

/// The seconds until the last worker is done, if each takes the next unit when it is free.
pub(super) fn run_length(units: &[Unit], jobs: u32) -> f64 {
    let mut workers = vec![0.0; jobs as usize];
    for unit in units {
        workers
            .iter_mut()
            .min_by(|left, right| f64::total_cmp(left, right))
            .into_iter()
            .for_each(|busy| *busy += unit.seconds);
    }
    workers.into_iter().fold(0.0, f64::max)
}

/// Cuts a file into at most `count` parts of about equal length, but never between tests of equal affinity.
fn divide<'i, 'a>(
    items: &[&'i Item<'a>],
    count: usize,
    weigh: &impl Fn(&[&Item<'_>]) -> f64,
) -> Vec<Vec<&'i Item<'a>>> {
    let mut groups: IndexMap<Result<u64, usize>, Vec<&Item<'_>>> = IndexMap::new();
    items.iter().for_each(|item| groups.entry(item.affinity.ok_or(item.test)).or_default().push(item));
    let (mut parts, mut before) = (vec![Vec::new(); count], 0.0);
    let length = weigh(items) / count as f64;
    for group in groups.into_values() {
        // A group goes to the part in which its middle lies.
        let weight = weigh(&group);
        parts[(((before + weight / 2.0) / length) as usize).min(count - 1)].extend(group);
        before += weight;
    }
    parts.retain(|part| !part.is_empty());
    parts.iter_mut().for_each(|part| part.sort_by_key(|item| item.test));
    parts
}

/// The duration to assume for a test with no history. It is the mean of the others, since sums are compared.
/// With no history at all, files rank by their number of tests.
fn typical_seconds(items: &[Item<'_>]) -> f64 {
    let known: Vec<f64> = items.iter().filter_map(|item| item.seconds).collect();
    if known.is_empty() { UNKNOWN_TEST } else { known.iter().sum::<f64>() / known.len() as f64 }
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
            affinity: (test % 3 > 0).then_some(test as u64 / 9),
            seconds,
            setup: 0.0,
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
            let items = items(&tests);
            let units = plan_units(&items, squash, jobs);
            let mut planned: Vec<usize> = units.iter().flat_map(|unit| unit.tests.clone()).collect();
            planned.sort_unstable();
            prop_assert_eq!(planned, (0..tests.len()).collect::<Vec<_>>());
            for unit in &units {
                prop_assert!((squash == Squash::All || unit.tests.is_sorted()) && !unit.tests.is_empty());
                let is_tied_to = |test: usize, other: &Item<'_>| {
                    let item = &items[test];
                    item.file == other.file && (item.serial || (item.affinity.is_some() && item.affinity == other.affinity))
                };
                let is_whole = |test: &usize| items.iter().all(|other| !is_tied_to(*test, other) || unit.tests.contains(&other.test));
                prop_assert!(squash == Squash::None || unit.tests.iter().all(is_whole));
                prop_assert!(squash != Squash::None || unit.tests.len() == 1);
                prop_assert!(jobs == 1 || unit.tests.iter().all(|test| unit.serial == (tests[*test].0 == 0)));
            }
        }
    }

    #[test]
    fn divides_a_file_only_when_it_would_hold_up_the_end() {
        let parts = |giant: usize, others: usize| {
            let tests = [vec![(1, Some(0.1)); giant], vec![(2, Some(0.1)); others]].concat();
            plan_units(&items(&tests), Squash::File, 2).iter().filter(|unit| unit.is_part).count()
        };
        assert_eq!((parts(90, 10), parts(50, 50), parts(2, 0), parts(100, 0)), (4, 0, 0, 2));
    }

    #[test]
    fn divides_a_file_only_when_that_repays_its_setup() {
        let parts = |squash, setup| {
            let items: Vec<_> =
                items(&[(1, Some(0.1)); 30]).into_iter().map(|item| Item { setup, ..item }).collect();
            plan_units(&items, squash, 2).len()
        };
        assert_eq!((parts(Squash::File, 1.0), parts(Squash::File, 4.0), parts(Squash::All, 4.0)), (2, 1, 1));
        assert!(parts(Squash::All, 1.0) > 2);
    }

    #[test]
    fn history_outranks_the_number_of_tests() {
        let first = |seconds: [Option<f64>; 3]| {
            plan_units(&items(&[(1, seconds[0]), (2, seconds[1]), (2, seconds[2])]), Squash::File, 2)
                .remove(0)
                .tests
        };
        assert_eq!(first([None; 3]), [1, 2]);
        assert_eq!(first([Some(5.0), Some(0.1), Some(0.1)]), [0]);
    }
}
