//! `qa accept`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::assert_shown_in;
use crate::support::Project;

const HOUR: Duration = Duration::from_secs(3600);

fn waiting() -> Project {
    Project::new()
        .file(
            "test/references/loans/a.tsv",
            "\u{feff}name\tsum\r\nx\t1\r\ny\t2\r\nz\t10000000000000000r\r\n\r\n",
        )
        .file("test/references/loans/a.tsv.new", "name\tsum\nx\t1.0\nz\t10000000000000001r\n")
        .file("spec/references/b.tsv.new", "\x1b[31mred\n")
        .file("vendor/gem/references/c.tsv.new", "1\n")
}

fn date(project: &Project, name: &str, time: SystemTime) {
    File::open(project.path(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn the_worked_example_is_as_documented() {
    let project = Project::fixture("references");
    project.run("minitest").expect(0, "1 pass");
    project.write(
        "lib/schedule.rb",
        &project.read("lib/schedule.rb").replace("interest.round(2)", "interest.floor(2)"),
    );
    let mut failure = project.run("minitest");
    failure.output.stdout = failure.expect(1, "1 fail").tests[0].message().to_owned();
    assert_shown_in("values.md", &failure);
    assert_shown_in("values.md", project.qa("accept").exits(0));
    project.run("minitest").expect(0, "1 pass");
    project.qa("accept").exits(0).says("No result is waiting");
}

#[test]
fn a_dry_run_shows_the_differences_and_changes_nothing() {
    let project = waiting()
        .file("test/references/loans/a.tsv.new", "name\tsum\nx\t1.0\ny\t2\nz\t10000000000000001r\nw\n");
    project.qa("accept --dry-run").exits(0).says("new, 1 row").says("To accept 2 results").never_says("\x1b");
    let reviews = project.qa("accept -n --format json loans").exits(0).json();
    assert_eq!(
        reviews,
        json!([{
            "name": "loans/a", "file": "test/references/loans/a.tsv", "status": "changed", "accepted": false,
            "differences": [
                { "kind": "changed", "row": 4, "column": 2, "heading": "sum",
                  "old": "10000000000000000r", "new": "10000000000000001r", "by": 1.0 },
                { "kind": "added", "row": 5, "cells": ["w"] },
            ],
        }])
    );
    assert!(project.exists("test/references/loans/a.tsv.new") && !project.exists("spec/references/b.tsv"));
}

#[test]
fn only_the_named_results_are_accepted() {
    let project = waiting();
    project.qa("accept b typo").exits(64).says("typo has no result waiting");
    assert!(!project.exists("spec/references/b.tsv"));
    project.qa("accept spec/references/b.tsv").exits(0).says("Accepted 1 result.");
    assert!(project.exists("spec/references/b.tsv") && project.exists("test/references/loans/a.tsv.new"));
    project.qa("accept").exits(0).says("Accepted 1 result.");
    assert_eq!(project.read("test/references/loans/a.tsv"), "name\tsum\nx\t1.0\nz\t10000000000000001r\n");
    assert!(project.exists("vendor/gem/references/c.tsv.new"));
}

#[test]
fn a_result_older_than_its_reference_is_left_alone() {
    let project = waiting();
    date(&project, "test/references/loans/a.tsv.new", SystemTime::now() - HOUR);
    project.qa("accept").exits(1).says("older than its reference").says("Accepted 1 result.");
    assert!(project.read("test/references/loans/a.tsv").contains("y\t2"));
    date(&project, "test/references/loans/a.tsv", SystemTime::now() + HOUR);
    project.qa("accept").exits(0).says("Accepted 1 result.");
}
