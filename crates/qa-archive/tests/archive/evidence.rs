//! What counts as evidence, and what is kept about one test.

use qa_archive::{Archive, RunFilter};
use qa_flaky::{Cause, Diagnosis, TestNumber};
use qa_tapj::{Event, Status, Test};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::sample::{add, run, test};

/// A run with this setting, in whose two rounds a test fails.
fn run_with(name: &str, value: Value) -> Vec<Event> {
    let mut events = run(name, 1, [0, 1].map(|round| Test { round, ..test("one", Status::Fail) }));
    let Event::SuiteStarted(suite) = &mut events[0] else { unreachable!() };
    suite.settings.insert(name.to_owned(), value);
    events
}

#[test]
fn experiments_are_archived_but_are_no_evidence() {
    for (name, value, evidence) in [
        ("stress", json!(false), 2),
        ("stress", json!(true), 0),
        ("clock", json!("2024-01-31"), 0),
        ("timezone", json!("UTC"), 0),
        ("sandbox", json!("network"), 0),
        ("replay", json!("0123abcd"), 0),
        ("vet", json!(5), 1),
    ] {
        let folder = tempdir().unwrap();
        let archive = Archive::create(folder.path()).unwrap();
        add(&archive, &run_with(name, value));
        assert_eq!(archive.history(&RunFilter::default()).unwrap().failures().count(), evidence, "{name}");
        assert_eq!(archive.durations().unwrap().is_empty(), evidence == 0, "{name}");
        let failures = archive.failures(TestNumber(1)).unwrap();
        assert_eq!(
            (failures.len(), failures.iter().filter(|failed| failed.is_evidence).count()),
            (2, evidence)
        );
    }
}

#[test]
fn a_quarantined_failure_is_a_failure() {
    let folder = tempdir().unwrap();
    let archive = Archive::create(folder.path()).unwrap();
    let mut excused = Test { quarantined: true, ..test("one", Status::Omit) };
    excused.last.fingerprint = Some("f00d".into());
    let events = run("1", 1, [excused]);
    let number = add(&archive, &events);
    assert_eq!(archive.history(&RunFilter::default()).unwrap().failures().count(), 1);
    assert_eq!(archive.export(number).unwrap()[1], events[1]);
}

#[test]
fn the_latest_diagnosis_is_kept_as_long_as_a_failure_is() {
    let folder = tempdir().unwrap();
    let archive = Archive::create(folder.path()).unwrap();
    let failed = add(&archive, &run("1", 1, [test("one", Status::Fail)]));
    add(&archive, &run("2", 2, [test("one", Status::Pass)]));
    let [first, second] =
        [Cause::Random, Cause::Order].map(|cause| Diagnosis { cause, ..Diagnosis::default() });
    [&first, &second].iter().for_each(|diagnosis| archive.save_diagnosis(TestNumber(1), diagnosis).unwrap());
    assert_eq!(archive.diagnosis(TestNumber(1)).unwrap(), Some(second));
    archive.prune(&[failed]).unwrap();
    assert!(archive.diagnoses().unwrap().is_empty());
}
