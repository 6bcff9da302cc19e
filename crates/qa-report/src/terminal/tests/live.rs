//! The live display, and the lines that stand in for it in a log.

use std::time::Duration;

use qa_tapj::{Running, WorkerId};
use unicode_width::UnicodeWidthStr;

use super::super::screen::Size;
use super::*;

/// Ten seconds into a run, with the last worker on a slow test.
fn display(workers: u32, name: &str, size: Size) -> String {
    let start = Instant::now();
    let now = start + Duration::from_secs(10);
    let mut progress = Progress::new(start);
    progress.start(&Suite { planned: Some(24), ..Default::default() }, start);
    mixed().iter().for_each(|test| progress.finished(test));
    for worker in 1..=workers {
        let running = Running { worker: WorkerId(worker), name: name.into() };
        progress.started(&running, if worker == workers { start } else { now });
    }
    anstream::adapter::strip_str(progress.live(size, now).as_str()).to_string()
}

#[test]
fn slow_tests_keep_their_row_on_a_small_screen() {
    let name = "支払い waits for a gateway that takes its time to answer";
    let roomy = display(3, name, Size { columns: 100, rows: 40 });
    insta::assert_snapshot!(roomy + "\n" + &display(12, name, Size { columns: 44, rows: 10 }));
}

#[test]
fn the_display_is_drawn_on_ticks_and_erased_before_anything_is_printed() {
    let mut session = Session::new(USUAL, true);
    session.terminal.tick().unwrap();
    assert!(session.stderr.take().contains(" loading"));
    assert!(session.feed(&[suite(2)]).1.starts_with("\r\x1b[Jqa rspec"));
    session.terminal.tick().unwrap();
    assert!(session.stderr.take().contains(" 0/2"));
    assert_eq!(session.feed(&[Event::TestFinished(Box::new(passing(1, "a")))]), Default::default());
    drop(session.terminal);
    assert_eq!(session.stderr.take(), "\r\x1b[J");
}

#[test]
fn the_display_gives_way() {
    let others = [
        TerminalOptions { live: false, ..USUAL },
        TerminalOptions { quiet: true, ..USUAL },
        TerminalOptions { results_to_stderr: true, ..USUAL },
    ];
    for options in others {
        let mut session = Session::new(options, true);
        session.terminal.tick_at(Instant::now() + Duration::from_secs(60)).unwrap();
        assert_eq!(session.stderr.take(), "", "{options:?}");
    }
}

#[test]
fn a_log_gets_an_occasional_line() {
    let mut session = Session::new(USUAL, false);
    let start = Instant::now();
    session.terminal.progress.start(&Suite { planned: Some(3), ..Default::default() }, start);
    session.feed(&[Event::TestFinished(Box::new(failing(1, "a", "no")))]);
    (0..20).for_each(|seconds| session.terminal.tick_at(start + Duration::from_secs(seconds)).unwrap());
    assert_eq!(session.stderr.take(), "[15s] 1/3 · 1 failed · 30s left\n");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_display_fits(workers in 0..40u32, name in awkward_text(), columns in 1..120usize, rows in 1..50usize) {
        let shown = display(workers, &name, Size { columns, rows });
        prop_assert!(shown.lines().count() < rows);
        prop_assert!(shown.lines().all(|line| line.width() < columns && !line.contains('\t')), "{shown}");
    }
}
