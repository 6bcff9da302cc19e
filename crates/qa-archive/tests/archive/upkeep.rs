//! Durations, size and pruning.

use qa_archive::Archive;
use qa_tapj::{Place, ProcessId, Status, Test, WorkerId};
use tempfile::tempdir;

use crate::sample::{add, full_run, run, sql, test};

fn timed(label: &str, status: Status, seconds: f64) -> Test {
    let mut test = test(label, status);
    test.last.duration = seconds;
    test
}

#[test]
fn durations_follow_recent_runs() {
    let folder = tempdir().unwrap();
    let archive = Archive::create(folder.path()).unwrap();
    add(&archive, &run("1", 2, ["slower", "quit", "left out"].map(|label| timed(label, Status::Pass, 1.0))));
    add(&archive, &run("2", 3, [timed("slower", Status::Pass, 3.0), timed("quit", Status::Fail, 0.01)]));
    add(&archive, &run("imported late", 1, [timed("slower", Status::Pass, 99.0)]));
    let expected =
        [("slower", 2.0), ("quit", 1.0), ("left out", 1.0)].map(|(key, seconds)| (key.into(), seconds));
    assert_eq!(archive.durations().unwrap(), expected.into());
}

#[test]
fn a_pass_takes_at_most_50_bytes() {
    let folder = tempdir().unwrap();
    let archive = Archive::create(folder.path()).unwrap();
    let tests = (0..3000).map(|number| {
        let mut test = timed(&format!("test {number}"), Status::Pass, 0.05);
        test.last.start = 100.0 + f64::from(number);
        test.last.place =
            Some(Place { worker: WorkerId(3), process: ProcessId(200 + number), position: number });
        test
    });
    add(&archive, &run("first", 1, tests.clone()));
    let before = archive.bytes().unwrap();
    add(&archive, &run("second", 2, tests));
    assert!(archive.bytes().unwrap() - before <= 50 * 3000);
}

#[test]
fn pruning_takes_old_runs_and_all_that_only_they_used() {
    let folder = tempdir().unwrap();
    let archive = Archive::create(folder.path()).unwrap();
    add(&archive, &full_run());
    let recent = run("recent", 20, [test("adds", Status::Pass), test("new", Status::Fail)]);
    let kept = add(&archive, &recent);
    archive.prune(&archive.runs_before("2026-01-10T00:00:00Z".parse().unwrap()).unwrap()).unwrap();
    archive.shrink().unwrap();

    assert_eq!(archive.export(kept).unwrap(), recent);
    let connection = sql(folder.path());
    let count = |table| {
        connection
            .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0))
            .unwrap()
    };
    let tables =
        ["runs", "tests", "descriptions", "fingerprints", "processes", "notes", "pragma_foreign_key_check"];
    assert_eq!(tables.map(count), [1, 2, 2, 1, 0, 0, 0]);
    assert_eq!(count("documents"), 2, "the empty environment and settings, and one failure");
}
