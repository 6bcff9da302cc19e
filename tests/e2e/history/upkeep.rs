//! `qa runs` and `qa prune`, and every command on an archive in trouble.

use std::fs;

use serde_json::json;

use super::project::{Project, hours_ago};

#[test]
fn runs_are_listed_newest_first_and_a_cut_one_is_marked() {
    let project = Project::new();
    let day = "2020-03-10T12:00:00Z".parse().unwrap();
    project.archive(day, "0123456789abcdef0123456789abcdef01234567", &[("adds", ".A")]);
    let cut = project.path(&project.save(day, "v2", &[("adds", '.')]));
    let whole = fs::read_to_string(&cut).unwrap();
    fs::write(&cut, &whole[..whole.find(r#"{"type":"final""#).unwrap()]).unwrap();
    project.text("import run-2.tapj");
    insta::assert_snapshot!(project.text("runs"));
    assert_eq!(project.json("runs")[0]["ending"], "cut");
    assert!(project.qa("export last").stderr.contains("cut short"));
}

#[test]
fn prune_removes_only_old_runs() {
    let project = Project::new();
    assert_eq!(project.json("prune --days 1")["removed"], 0);
    assert!(!project.path(".qa").exists());
    project.archive(hours_ago(72), "c1", &[("adds", ".A.")]);
    project.archive(hours_ago(47), "c2", &[("adds", "B.")]);
    assert_eq!(project.json("prune --days 2 --dry-run"), json!({"removed": 3, "kept": 2, "dry_run": true}));
    assert!(project.text("prune --days 2").starts_with("Removed 3 runs"));
    assert_eq!(project.json("flaky")["flaky"][0]["outcomes"], "A.");
}

#[test]
fn a_corrupt_archive_is_reported_and_kept() {
    let project = Project::new();
    project.archive(hours_ago(1), "c1", &[("adds", ".")]);
    let file = project.path(".qa/archive.sqlite3");
    let mut damaged = fs::read(&file).unwrap();
    damaged[4096..].fill(0xff);
    fs::write(&file, &damaged).unwrap();
    for command in ["flaky", "score", "runs", "export last", "prune --days 0", "import run-0.tapj"] {
        let answer = project.qa(command);
        assert!(answer.status == 70 && answer.stderr.contains("is corrupt"), "{command}: {}", answer.stderr);
    }
    assert_eq!(fs::read(&file).unwrap(), damaged);
}
