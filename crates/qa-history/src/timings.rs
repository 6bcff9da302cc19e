//! How long each test file takes, by the archive.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use qa_archive::{Archive, TestRecord};
use qa_command::Failure;
use qa_tapj::Kind;

/// Returns the seconds that each test file takes, rounded up to a millisecond.
pub fn timings_by_file(archive: &Archive) -> Result<BTreeMap<String, f64>, Failure> {
    let mut tests = Vec::new();
    for (key, seconds) in archive.durations()? {
        tests.extend(archive.number(&key)?.map(|number| (number, seconds)));
    }
    tests.sort_by_key(|(number, _)| number.0);
    // A reworded test has a new key but its old id, and takes its predecessor's place.
    let mut latest = HashMap::new();
    for (number, seconds) in tests {
        let test = archive.describe(number)?;
        if let Some(file) = test_file(&test) {
            latest.insert((file.to_owned(), test.id), (seconds * 1e6) as u64);
        }
    }
    let by_file = latest.into_iter().map(|((file, _), microseconds)| (file, microseconds));
    let files = by_file.into_grouping_map().sum().into_iter();
    Ok(files.map(|(file, microseconds)| (file, microseconds.div_ceil(1000) as f64 / 1e3)).collect())
}

/// Returns the file that runs a test. A shared example is defined elsewhere, but its id names that file.
fn test_file(test: &TestRecord) -> Option<&str> {
    let scoped = test.id.as_str().strip_suffix(']').and_then(|id| id.rsplit_once('['));
    let file = scoped.map(|(file, _)| file).filter(|file| file.ends_with(".rb")).or(test.file.as_deref());
    file.filter(|_| test.kind == Kind::Test).map(|file| file.trim_start_matches("./"))
}
