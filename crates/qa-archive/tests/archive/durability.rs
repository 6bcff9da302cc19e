//! An archive in trouble is reported once, and never overwritten.

use std::{fs, thread};

use qa_archive::{Archive, Problem, Recorder, RunFilter};
use qa_tapj::{Sink, Status};
use tempfile::tempdir;

use crate::sample::{full_run, record, run, sql, test};

fn assert_refused(folder: &std::path::Path, words: &str) {
    let before = fs::read(folder.join(Archive::FILE)).unwrap();
    let errors = record(folder, &run("next", 2, [test("one", Status::Pass)]));
    assert!(matches!(&errors[..], [only] if only.contains(words)), "{errors:?}");
    assert!(Archive::open(folder).err().unwrap().to_string().contains(words));
    assert_eq!(fs::read(folder.join(Archive::FILE)).unwrap(), before);
}

#[test]
fn a_corrupt_archive_is_left_alone() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(Archive::FILE), "not a database, but someone's notes\n".repeat(200))
        .unwrap();
    assert_refused(folder.path(), "is corrupt");
}

#[test]
fn a_newer_archive_is_left_alone() {
    let folder = tempdir().unwrap();
    record(folder.path(), &full_run());
    sql(folder.path()).execute_batch("PRAGMA user_version = 999").unwrap();
    assert_refused(folder.path(), "newer qa (format 999");
}

#[test]
fn another_programs_database_is_left_alone() {
    let folder = tempdir().unwrap();
    sql(folder.path()).execute_batch("CREATE TABLE recipes (name)").unwrap();
    assert_refused(folder.path(), "did not make");
}

#[test]
fn reading_creates_nothing() {
    let folder = tempdir().unwrap();
    assert!(matches!(Archive::open(folder.path()).err().unwrap().problem, Problem::Missing));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_lock_that_passes_loses_nothing_and_one_that_stays_is_reported() {
    let folder = tempdir().unwrap();
    Archive::create(folder.path()).unwrap();
    let holder = sql(folder.path());
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let errors = record(folder.path(), &run("lost", 1, []));
    assert!(matches!(&errors[..], [only] if only.contains("is locked")), "{errors:?}");

    let mut recorder = Recorder::new(folder.path(), |_| Ok(()));
    let events = full_run();
    let (end, rest) = events.split_last().unwrap();
    rest.iter().try_for_each(|event| recorder.record(event).and(recorder.tick())).unwrap();
    holder.execute_batch("ROLLBACK").unwrap();
    recorder.record(end).unwrap();
    let archive = Archive::open(folder.path()).unwrap();
    assert_eq!(archive.export(archive.runs(None, 1).unwrap()[0].number).unwrap(), events);
}

#[test]
fn a_run_without_an_end_is_cut_and_keeps_its_results() {
    let folder = tempdir().unwrap();
    record(folder.path(), &run("a", 1, [test("one", Status::Pass), test("two", Status::Fail)])[..3]);
    let archive = Archive::open(folder.path()).unwrap();
    let run = &archive.runs(None, 1).unwrap()[0];
    assert_eq!((run.cut, run.end.counts.pass, run.end.counts.fail), (true, 1, 1));
    let round = &archive.history(&RunFilter::default()).unwrap().runs[0].rounds[0];
    assert_eq!((round.passed.len(), round.failures.len()), (1, 1));
}

#[test]
fn eight_recorders_share_a_new_archive() {
    let folder = tempdir().unwrap();
    let events = |id: &str| run(id, 1, (0..50).map(|number| test(&format!("test {number}"), Status::Pass)));
    thread::scope(|scope| {
        for writer in 0..8 {
            let folder = folder.path();
            scope.spawn(move || assert_eq!(record(folder, &events(&writer.to_string())), [""; 0]));
        }
    });
    let archive = Archive::open(folder.path()).unwrap();
    let runs = archive.runs(None, 99).unwrap();
    assert_eq!(runs.len(), 8);
    for run in runs {
        assert_eq!(archive.export(run.number).unwrap(), events(run.suite.run.as_str()));
    }
}
