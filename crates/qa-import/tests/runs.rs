//! How files become runs: their order, their identity, and joining them.

mod support;

use std::fs::{self, File};

use qa_import::{ImportedRun, Options};
use qa_tapj::{Attempt, Counts, Event, Final, Place, ProcessId, RunId, Sink, Suite, Test, WorkerId, Writer};
use support::{Folder, events, tests};

const UNDATED: &str = "<testsuite><testcase name='a' time='0.01'/></testsuite>";
const DATED: &str = "<testsuite timestamp='2001-09-09T01:46:40Z'><testcase name='a'/></testsuite>";
const MEASURED: &str =
    "<testsuite><testcase name='a' time='0.123456789'/><testcase time='3.0712345'/></testsuite>";

fn ids(folder: &Folder, options: &Options) -> Vec<RunId> {
    folder.scan(options).runs.iter().map(|run| run.suite().run.clone()).collect()
}

fn one_run() -> Options {
    Options { one_run: true, ..Options::default() }
}

fn own_run(id: &str, coderef: &str) -> (Vec<Event>, Vec<u8>) {
    let start = "2024-01-31T09:30:00Z".parse().unwrap();
    let place = Some(Place { worker: WorkerId(1), process: ProcessId(1), position: 0 });
    let test = Test {
        id: "T#a".into(),
        key: "k".into(),
        last: Attempt { place, ..Attempt::default() },
        ..Test::default()
    };
    let events = vec![
        Event::SuiteStarted(Box::new(Suite {
            run: id.into(),
            start,
            coderef: Some(coderef.into()),
            ..Suite::default()
        })),
        Event::TestFinished(Box::new(test)),
        Event::SuiteFinished(Box::new(Final {
            counts: Counts { total: 1, pass: 1, ..Counts::default() },
            code_changed: true,
            ..Final::default()
        })),
    ];
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    events.iter().for_each(|event| writer.record(event).unwrap());
    drop(writer);
    (events, bytes)
}

#[test]
fn runs_come_by_their_own_time_else_their_files() {
    let folder = Folder::new().with("a.xml", UNDATED, 1_500_000_000).with("b.xml", DATED, 1_600_000_000);
    let import = folder.with("c.xml", UNDATED, 900_000_000).scan(&Options::default());
    let starts: Vec<_> = import.runs.iter().map(|run| run.suite().start.as_second()).collect();
    assert_eq!(starts, [900_000_000, 1_000_000_000, 1_500_000_000]);
}

#[test]
fn a_copy_is_the_same_run_and_an_identical_build_is_not() {
    for (report, modified_again, runs) in [(DATED, 2, 1), (MEASURED, 2, 1), (UNDATED, 1, 1), (UNDATED, 2, 2)]
    {
        let folder = Folder::new().with("1/a.xml", report, 1).with("2/b.xml", report, modified_again);
        let found = ids(&folder, &Options::default());
        assert_eq!(found.len(), runs, "{report}");
        assert_eq!(found[..1], ids(&Folder::new().with("elsewhere.xml", report, 1), &Options::default()));
    }
}

/// Archives hold these ids, and importing a file again must find its run.
#[test]
fn ids_are_fixed() {
    assert_eq!(
        ids(&Folder::new().with("a.xml", DATED, 1), &Options::default())[0].as_str(),
        "fe743bc0eab320227e47861e1021511a"
    );
}

#[test]
fn a_label_and_coderef_apply() {
    let folder = Folder::new().with("a.xml", DATED, 1).with("b.tapj", own_run("own", "old").1, 1);
    let options = Options { label: Some("unit".into()), coderef: Some("new".into()), one_run: false };
    for suite in folder.scan(&options).runs.iter().map(ImportedRun::suite) {
        assert_eq!((&suite.label, &suite.coderef), (&options.label, &options.coderef));
    }
    assert_ne!(ids(&folder, &options)[0], ids(&folder, &Options::default())[0]);
    assert_eq!(ids(&folder, &options)[1].as_str(), "own");
}

#[test]
fn qas_own_streams_come_through_unchanged_even_when_concatenated() {
    let (first, second) = (own_run("1", "c"), own_run("2", "c"));
    let both = String::from_utf8([first.1, second.1].concat()).unwrap();
    for text in [both.clone(), format!("\u{feff}{}", both.replace('\n', "\r\n"))] {
        let folder = Folder::new().with("results.jsonl", text, 1);
        let replayed: Vec<_> = folder.scan(&Options::default()).runs.iter().map(events).collect();
        assert_eq!(replayed, [first.0.clone(), second.0.clone()]);
    }
}

#[test]
fn a_truncated_stream_is_a_cut_run_unless_the_whole_is_there_too() {
    let (whole, bytes) = own_run("1", "c");
    let folder = Folder::new().with("a.tapj", &bytes[..bytes.len() - 9], 1);
    let import = folder.scan(&Options::default());
    assert!(import.runs[0].is_cut());
    assert_eq!(events(&import.runs[0]), whole[..2]);
    let import = folder.with("b.tapj", bytes, 2).scan(&Options::default());
    assert_eq!((import.runs[0].is_cut(), import.copies), (false, 1));
}

#[test]
fn the_go_tools_folders_date_a_stream_with_no_start() {
    let stream = "{\"type\":\"suite\",\"coderef\":\"r\"}\n{\"type\":\"test\",\"status\":\"fail\"}\n{\"type\":\"final\"}";
    let folder = Folder::new().with("2016-05-15/a.tapj", stream, 1_700_000_000);
    let import = folder.scan(&Options::default());
    assert!(import.runs[0].suite().start.to_string().starts_with("2016-05-1"));
    assert!(tests(&import.runs[0])[0].last.fingerprint.is_some());
}

#[test]
fn one_run_keeps_processes_and_rounds_apart() {
    let folder = Folder::new().with("a.tapj", own_run("1", "c").1, 1).with("b.tapj", own_run("2", "c").1, 1);
    let import = folder.scan(&one_run());
    let [run] = &import.runs[..] else { panic!("{:?}", import.runs) };
    let places: Vec<_> =
        tests(run).iter().map(|test| (test.round, test.last.place.unwrap().process.0)).collect();
    assert_eq!((places, run.suite().coderef.as_deref()), (vec![(0, 1), (1, 2)], Some("c")));
    assert!(matches!(events(run).last(), Some(Event::SuiteFinished(end)) if end.counts.total == 2));
}

#[test]
fn files_of_two_coderefs_are_never_one_revision() {
    let folder = Folder::new().with("a.tapj", own_run("1", "c").1, 1).with("b.tapj", own_run("2", "d").1, 1);
    let import = folder.scan(&one_run());
    assert_eq!((&import.runs[0].suite().coderef, import.warnings.len()), (&None, 1));
}

#[test]
fn a_folder_is_sorted_into_good_bad_foreign_and_archives() {
    let folder = Folder::new()
        .with("good.XML", DATED, 1)
        .with("bad\u{1b}.xml", "<testsuite>", 1)
        .with("coverage.xml", "<coverage/>", 1)
        .with("notes.txt", "hello", 1)
        .with(".qa/archive", "SQLite format 3\0", 1)
        .with("huge.xml", "", 1);
    File::options().write(true).open(folder.0.path().join("huge.xml")).unwrap().set_len(1 << 30).unwrap();
    let import = folder.scan(&Options::default());
    assert_eq!((import.runs.len(), import.warnings.len(), import.archives.len()), (1, 1, 1));
    assert!(import.errors[0].to_string().contains(r"bad\u{1b}.xml:1: the file ends inside <testsuite>"));
    assert!(import.errors[1].cause.contains("limit of 256 MiB"));
}

#[test]
fn a_file_that_changes_after_the_scan_gives_no_event() {
    let folder = Folder::new().with("a.xml", DATED, 1);
    let import = folder.scan(&Options::default());
    fs::write(folder.0.path().join("a.xml"), UNDATED).unwrap();
    assert!(import.runs[0].read(drop).unwrap_err().cause.contains("it changed during the import"));
}
