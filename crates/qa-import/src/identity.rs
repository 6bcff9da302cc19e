//! Gives other tools' tests the keys, ids and fingerprints that qa's own have.

use std::collections::HashMap;
use std::sync::LazyLock;

use qa_flaky::pattern;
use qa_tapj::{Attempt, Exception, Status, Test, TestKey};
use regex::Regex;

use crate::report::ParsedReport;

pub(crate) fn complete(report: &mut ParsedReport) {
    let shuffled = report.suite.seed.is_some();
    let mut tests: Vec<&mut Test> = report.tests_mut().collect();
    // Tests of the same name are numbered by their lines. Where only a shuffled order tells them apart, the
    // failing one comes last, or one that always fails would take turns with one that always passes.
    tests.sort_by_key(|test| (test.line, shuffled && test.last.status.is_failure()));
    let mut namesakes: HashMap<TestKey, u32> = HashMap::new();
    for test in tests {
        test.attempts_mut().for_each(add_exception);
        if !test.key.as_str().is_empty() {
            continue;
        }
        let count = namesakes.entry(key(test, 0)).or_default();
        test.key = key(test, *count);
        *count += 1;
        if test.id.as_str().is_empty() {
            test.id = id(test, *count).into();
        }
    }
}

/// Gives an attempt that did not pass an exception, and a failed one a fingerprint.
fn add_exception(attempt: &mut Attempt) {
    if attempt.status == Status::Pass {
        return;
    }
    let exception = attempt.exception.get_or_insert_with(Exception::default);
    if attempt.status.is_failure() && attempt.fingerprint.is_none() {
        if exception.class.is_empty() {
            exception.class = if attempt.status == Status::Fail { "Failure" } else { "Error" }.to_owned();
        }
        attempt.fingerprint = Some(qa_flaky::fingerprint(exception));
    }
}

fn key(test: &Test, ordinal: u32) -> TestKey {
    /// Matches what varies in a name: Minitest's counter, and objects' addresses as Ruby, JavaScript and the
    /// JVM print them.
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^test_[0-9]{4}_|(:| at )0x[0-9a-f]{6,}|@[0-9a-f]{7,8}\b"));
    let file = test.file.as_deref().unwrap_or_default().replace('\\', "/");
    // An absolute path holds the checkout's path, which can differ in every build.
    let is_absolute = file.starts_with('/') || file.contains(":/");
    let file =
        if is_absolute { file.rsplit('/').next().unwrap_or_default() } else { file.trim_start_matches("./") };
    let groups: Vec<_> = test.groups.iter().map(|group| VARYING.replace_all(group, "")).collect();
    TestKey::derive(file, &groups, &VARYING.replace_all(&test.label, ""), ordinal)
}

fn id(test: &Test, number: u32) -> String {
    let owner = match &test.file {
        Some(file) if test.groups.is_empty() => file.clone(),
        _ => test.groups.join("::"),
    };
    let id = if owner.is_empty() { test.label.clone() } else { format!("{owner}#{}", test.label) };
    if number > 1 { format!("{id} ({number})") } else { id }
}
