//! Which tests passed in each round of a run, packed into a few bytes.
//!
//! Tests are numbered as they first appear, so those that pass form long spans. A span is written as
//! two LEB128 numbers: the gap since the last span, and its length.

use std::collections::BTreeMap;

use qa_flaky::{RunNumber, TestNumber, TestSet};
use rusqlite::{Connection, Result};

use crate::Problem;

/// Packs the passes of a run that will get no more attempts.
pub(crate) fn store(connection: &Connection, run: RunNumber) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO passes VALUES (?, ?, ?)")?;
    for (round, tests) in scan(connection, run)? {
        insert.execute((run.0, round, pack(&tests)))?;
    }
    Ok(())
}

/// Loads the tests that passed in each round of `run`. `last_test` is the highest number that any test has.
pub(crate) fn load(
    connection: &Connection,
    run: RunNumber,
    last_test: TestNumber,
) -> Result<BTreeMap<u32, TestSet>, Problem> {
    let mut select = connection.prepare_cached("SELECT round, tests FROM passes WHERE run = ?")?;
    let mut rounds = BTreeMap::new();
    for row in select.query_map([run.0], |row| <(u32, Vec<u8>)>::try_from(row))? {
        let (round, packed) = row?;
        let damaged = || Problem::Corrupt(format!("the passes of run {run} are damaged"));
        rounds.insert(round, unpack(&packed, last_test).ok_or_else(damaged)?);
    }
    // The passes of a run that was cut were never packed.
    Ok(if rounds.is_empty() { scan(connection, run)? } else { rounds })
}

fn scan(connection: &Connection, run: RunNumber) -> Result<BTreeMap<u32, TestSet>> {
    let mut select =
        connection.prepare_cached("SELECT round, test FROM attempts WHERE run = ? AND status = 0")?;
    let mut rounds = BTreeMap::<u32, TestSet>::new();
    for row in select.query_map([run.0], |row| <(u32, u32)>::try_from(row))? {
        let (round, test) = row?;
        rounds.entry(round).or_default().insert(TestNumber(test));
    }
    Ok(rounds)
}

fn pack(tests: &TestSet) -> Vec<u8> {
    let numbers: Vec<u32> = tests.iter().map(|test| test.0).collect();
    let (mut bytes, mut end) = (Vec::new(), 0);
    for span in numbers.chunk_by(|one, next| one + 1 == *next) {
        for mut number in [span[0] - end, span.len() as u32] {
            while number >= 0x80 {
                bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            bytes.push(number as u8);
        }
        end = span[0] + span.len() as u32;
    }
    bytes
}

fn unpack(bytes: &[u8], last_test: TestNumber) -> Option<TestSet> {
    let decode = |digits: &[u8]| {
        digits
            .iter()
            .rev()
            .try_fold(0u32, |number, digit| Some(number.checked_mul(0x80)? | u32::from(digit & 0x7f)))
    };
    let mut numbers = bytes.split_inclusive(|byte| byte & 0x80 == 0).map(decode);
    let (mut tests, mut end) = (TestSet::default(), 0u32);
    while let Some(gap) = numbers.next() {
        let start = end.checked_add(gap?)?;
        end = start.checked_add(numbers.next()??).filter(|end| end.saturating_sub(1) <= last_test.0)?;
        tests.extend((start..end).map(TestNumber));
    }
    Some(tests)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn packing_loses_nothing(numbers in prop::collection::btree_set(prop_oneof![0..300u32, 0..40_000u32], 0..400)) {
            let tests: TestSet = numbers.iter().copied().map(TestNumber).collect();
            let unpacked = unpack(&pack(&tests), TestNumber(40_000)).unwrap();
            prop_assert!(unpacked.iter().map(|test| test.0).eq(numbers));
        }

        #[test]
        fn damage_never_yields_an_unknown_test(bytes: Vec<u8>) {
            let tests = unpack(&bytes, TestNumber(500)).unwrap_or_default();
            prop_assert!(tests.iter().all(|test| test.0 <= 500));
        }
    }
}
