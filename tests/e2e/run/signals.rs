//! Ctrl-C, SIGTERM and SIGKILL.

use nix::sys::signal::Signal;

use super::samples::specs;
use crate::support::{Project, wait_until};

/// Leaves the pids of the example's process and of a child of it in `pids`.
const REPORT_PIDS: &str =
    "File.write('draft', \"#$$,#{Process.ppid},#{spawn('sleep', '600')}\"); File.rename('draft', 'pids')";

#[track_caller]
fn assert_gone(project: &Project, pids: &str) {
    // A container may have nobody to reap an orphan.
    let living = || project.sh(&format!("ps -o stat=,pid=,args= -p {pids} | grep -v '^ *Z'")).stdout;
    assert!(wait_until(|| living().is_empty()), "these outlived qa:\n{}", living());
}

#[test]
fn a_signal_gives_a_partial_report_whole_files_and_tidied_hooks() {
    let group = format!(
        "after(:context) {{ File.write('tidied', '') }}\nit('passes') {{}}\nit('waits') {{ {REPORT_PIDS}; sleep }}\nit('is not run') {{}}"
    );
    for (signal, mode) in [(Signal::SIGINT, "file"), (Signal::SIGTERM, "all"), (Signal::SIGHUP, "none")] {
        let project = specs(&[&group]);
        let mut qa = project.start(&format!("rspec --jobs 1 --squash {mode} --save-junit junit.xml"));
        let pids = qa.wait_for_file("pids");
        qa.signal_group(signal);
        let run = qa.finish();
        run.expect(128 + signal as i32, "1 pass").says("2 not run");
        assert_eq!(run.end()["extra"]["ending"], "interrupted");
        assert!(project.exists("tidied"));
        project.sh("xmllint --noout junit.xml").exits(0);
        assert_gone(&project, &pids);
    }
}

#[test]
fn a_signal_while_loading_ends_the_run() {
    let project = specs(&[&format!("{REPORT_PIDS}; sleep")]);
    let mut qa = project.start("rspec");
    let pids = qa.wait_for_file("pids");
    qa.signal(Signal::SIGINT);
    qa.finish().expect(130, "");
    assert_gone(&project, &pids);
}

#[test]
fn one_signal_ends_a_test_that_ignores_it() {
    let project = specs(&[&format!("it('is deaf') {{ trap('INT') {{}}; {REPORT_PIDS}; loop {{ sleep }} }}")]);
    let mut qa = project.start("rspec");
    let pids = qa.wait_for_file("pids");
    qa.signal(Signal::SIGINT);
    qa.finish().expect(130, "");
    assert_gone(&project, &pids);
}

#[test]
fn a_second_signal_does_not_wait_for_hooks() {
    let hook =
        "RSpec.configure { |config| config.after(:suite) { File.write('tidying', 'yes'); loop { sleep } } }";
    let project = specs(&[&format!("{hook}\nit('waits') {{ {REPORT_PIDS}; sleep }}")]);
    let mut qa = project.start("rspec");
    let pids = qa.wait_for_file("pids");
    qa.signal(Signal::SIGINT);
    qa.wait_for_file("tidying");
    qa.signal(Signal::SIGINT);
    qa.finish().expect(130, "");
    assert_gone(&project, &pids);
}

#[test]
fn nothing_outlives_a_killed_qa() {
    let spins =
        format!("%w[INT TERM HUP].each {{ |name| trap(name) {{}} }}; {REPORT_PIDS}; loop {{ sleep }}");
    let in_a_test = format!("it('spins') {{ {spins} }}");
    for (body, flags) in [(&in_a_test, ""), (&in_a_test, "--squash all"), (&spins, "")] {
        let project = specs(&[body]);
        let mut qa = project.start(&format!("rspec {flags}"));
        let pids = qa.wait_for_file("pids");
        // As a CI system ends a job.
        qa.signal_group(Signal::SIGKILL);
        qa.wait().exits(137);
        assert_gone(&project, &pids);
    }
}
