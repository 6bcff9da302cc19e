//! `qa import`, and `qa export` as its inverse.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::project::{Answer, Project, QA, hours_ago};

fn junit(project: &Project, name: &str, inside: &str) {
    let xml = format!(
        r#"<testsuite name="s"><testcase classname="Cart" name="adds">{inside}</testcase></testsuite>"#
    );
    fs::write(project.path(name), xml).unwrap();
}

fn run_count(project: &Project) -> usize {
    project.json("runs").as_array().unwrap().len()
}

#[test]
fn importing_twice_changes_nothing() {
    let project = Project::new();
    project.archive(hours_ago(1), "c1", &[("adds", ".A")]);
    let before = project.json("runs");
    let tally = project.json("import .");
    assert_eq!(tally["imported"], 0);
    assert_eq!(project.json("runs"), before);
    assert!(project.path(".qa/.gitignore").exists());
}

#[test]
fn reports_without_a_coderef_are_scored_but_not_compared() {
    let project = Project::new();
    junit(&project, "1.xml", "");
    junit(&project, "2.xml", r#"<failure type="KeyError" message="no"/>"#);
    assert!(project.text("import 1.xml 2.xml").contains("no coderef for 2 runs"));
    assert_eq!(project.json("flaky")["flaky"], json!([]));
    assert_eq!(project.json("score")[0]["label"], "adds");

    project.text("import --archive=other --suite-coderef c1 --suite-label linux 1.xml 2.xml");
    assert_eq!(project.json("flaky --archive=other --suite-label linux")["flaky"][0]["failures"], 1);
    assert_eq!(project.json("import --archive=joined --one-run 1.xml 2.xml")["imported"], 1);
}

#[test]
fn a_bad_file_is_named_and_the_good_ones_go_in() {
    let project = Project::new();
    junit(&project, "good.xml", "");
    fs::write(project.path("bad.xml"), "<testsuite>\n<testcase name='a'/>\n</wrong>").unwrap();
    let answer = project.qa("import good.xml bad.xml missing.xml");
    assert_eq!(answer.status, 64);
    assert!(
        answer.stderr.contains("bad.xml:3") && answer.stderr.contains("missing.xml"),
        "{}",
        answer.stderr
    );
    assert_eq!(run_count(&project), 1);
}

#[test]
fn archives_merge_and_runs_export_as_they_came() {
    let project = Project::new();
    for (node, outcome) in [("one", '.'), ("two", 'A')] {
        let file = project.save(hours_ago(1), "c1", &[("adds", outcome)]);
        project.text(&format!("import --archive={node} {file}"));
    }
    assert_eq!(project.json("import one two/archive.sqlite3")["imported"], 2);
    assert_eq!(project.json("import one two")["known"], 2);
    assert_eq!(project.json("flaky")["flaky"][0]["runs"], 2);
    assert_eq!(project.text("export 1"), fs::read_to_string(project.path("run-0.tapj")).unwrap());
    for name in ["2", "last", "abc1"] {
        assert_eq!(project.text(&format!("export {name}")), project.text("export 1 --archive=two"));
    }
    for (name, complaint) in [("abc", "several runs"), ("3", "has no run")] {
        let answer = project.qa(&format!("export {name}"));
        assert!(answer.status == 64 && answer.stderr.contains(complaint), "{}", answer.stderr);
    }
}

#[test]
fn eight_processes_import_into_one_new_archive() {
    let project = Project::new();
    let files: Vec<_> = (0..8).map(|_| project.save(hours_ago(1), "c1", &[("adds", '.'); 200])).collect();
    let import =
        |file| project.command(QA).args(["import", file, &files[0]]).stdout(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = files.iter().map(String::as_str).map(import).collect();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(run_count(&project), 8);
}

#[test]
fn a_file_that_cannot_grow_keeps_its_runs_and_takes_no_half_run() {
    let project = Project::new();
    project.archive(hours_ago(2), "c1", &[("adds", ".A")]);
    let large = project.save(hours_ago(1), "c1", &[("one of many", '.'); 3000]);
    let limited = ["-c", r#"ulimit -f 200 && exec "$@""#, "sh", QA, "import", &large];
    let answer = Answer::of(project.command("sh").args(limited));
    assert!(answer.status == 70 && answer.stderr.contains("disk"), "{}", answer.stderr);
    assert_eq!(run_count(&project), 2);
    assert_eq!(project.json(&format!("import {large}"))["results"], 3000);
}
