//! `qa flaky` and `qa flaky show`.

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::project::{Project, hours_ago};

fn shop() -> Project {
    let project = Project::new();
    let tests = [
        ("adds up", "...A......"),
        ("adds tax", ".A.B..A..."),
        ("ships", "CCCCCCCCCC"),
        ("holds", ".........."),
    ];
    project.archive(hours_ago(2), "c1", &tests);
    project
}

#[test]
fn the_list_ranks_flaky_tests_and_sets_broken_ones_apart() {
    insta::assert_snapshot!(shop().text("flaky"));
}

#[test]
fn json_gives_each_entry_with_its_fingerprints() {
    let report = shop().json("flaky");
    let first = &report["flaky"][0];
    let facts = ["id", "label", "runs", "failures", "outcomes"].map(|field| first[field].clone());
    assert_eq!(json!(facts), json!(["spec/cart_spec.rb[1:2]", "adds tax", 10, 3, ".A.B..A..."]));
    let cause = &first["fingerprints"][0];
    assert_eq!(
        json!([cause["class"], cause["source"], cause["count"]]),
        json!(["ErrorA", "raise ErrorA", 2])
    );
    assert_eq!(cause["digest"].as_str().unwrap().len(), 64);
    assert_eq!(report["broken"][0]["label"], "ships");
}

#[test]
fn check_is_red_only_for_a_flake() {
    assert_eq!(shop().qa("flaky --check").status, 1);
    let project = Project::new();
    project.archive(hours_ago(2), "c1", &[("ships", "AA"), ("holds", "..")]);
    assert!(project.text("flaky --check").starts_with("No flaky tests in 2 runs"));
}

#[test]
fn show_finds_a_test_by_rank_id_place_or_part_of_its_name() {
    let project = shop();
    let shown = project.text("flaky show 2");
    for expected in ["Cart adds up", "44 runs, with 99%", "spec/cart_spec.rb:2 ×1", "c1 ×1", "    wrong\n"]
    {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    assert!(shown.ends_with("qa rspec 'spec/cart_spec.rb[1:1]' --runs 44\n"), "{shown}");
    for name in ["'./spec/cart_spec.rb[1:1]'", "spec/cart_spec.rb:1", "'DS UP'"] {
        assert_eq!(project.text(&format!("flaky show {name}")), shown);
    }
    assert_eq!(project.json("flaky show tax")["fingerprints"][1]["example"]["run"], 4);
    for (name, complaint) in [("adds", "matches 2 tests"), ("holds", "no test with"), ("9", "rank 9")] {
        let answer = project.qa(&format!("flaky show {name}"));
        assert!(answer.status == 64 && answer.stderr.contains(complaint), "{}", answer.stderr);
    }
}

#[test]
fn without_a_repeated_coderef_there_is_no_evidence() {
    let project = Project::new();
    assert!(project.text("flaky").contains("no evidence yet"));
    assert!(!project.path(".qa").exists());
    project.archive(hours_ago(2), "c1", &[("adds", "A")]);
    project.archive(hours_ago(1), "c2", &[("adds", ".")]);
    let text = project.text("flaky");
    assert!(
        text.contains("no evidence yet") && text.contains("--runs") && !text.contains("No flaky"),
        "{text}"
    );
    assert!(project.qa("flaky --format json").stderr.contains("no evidence yet"));
}

#[test]
fn the_window_can_be_moved_and_older_runs_are_mentioned() {
    let project = Project::new();
    project.archive("2020-03-10T23:30:00Z".parse().unwrap(), "c1", &[("adds", ".A")]);
    assert!(project.text("flaky").contains("2 older runs"));
    let found = |flags: &str| project.json(&format!("flaky {flags}"))["flaky"].as_array().unwrap().len();
    assert_eq!(
        ["2020-03-09", "2020-03-10", "2020/3/16", "2020-03-17"]
            .map(|day| found(&format!("--until-date {day}"))),
        [0, 1, 1, 0]
    );
    assert_eq!((found("--days-back 4000000000"), found("--days-back 99999 --suite-label other")), (1, 0));
    assert!(project.text("flaky --until-date '10 March 2020'").ends_with("show 1 --until-date 2020-03-10\n"));
    assert!(project.qa("flaky --until-date 03/10/20").stderr.contains("YYYY-MM-DD"));
}

#[test]
fn lines_fit_the_width_and_colour_is_optional() {
    let project = Project::new();
    project.archive(hours_ago(2), "c1", &[(&"長い名前 ".repeat(30), "..A.")]);
    for command in ["flaky", "flaky show 1", "score", "runs"] {
        let text = project.qa_with(command, &[("COLUMNS", "60")]).stdout;
        assert!(!text.is_empty() && text.lines().all(|line| line.width() <= 60), "{text}");
        assert!(project.qa_with(command, &[("CLICOLOR_FORCE", "1")]).stdout.contains('\x1b'));
        assert!(
            !project.qa_with(command, &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).stdout.contains('\x1b')
        );
    }
}

#[test]
fn names_stay_text_in_every_format() {
    let project = Project::new();
    let label = "=1+1 | <img src=x> [a](b) @all\n\x1b[2J\x7f\u{9b}";
    project.archive(hours_ago(2), "c1", &[(label, ".A")]);
    for command in ["flaky", "score"] {
        let text = project.qa_with(command, &[("CLICOLOR_FORCE", "1")]).stdout;
        assert!(text.contains(r"@all\n\e[2J") && !text.contains("\x1b[2J"), "{text}");
        let markdown = project.text(&format!("{command} --format markdown"));
        assert!(markdown.contains(r"\| &lt;img src=x&gt; \[a\](b) @&#8288;all"), "{markdown}");
        assert_eq!(markdown.lines().count(), 3);
    }
    assert!(project.text("score --format csv").contains(",'=1+1 |"));
    assert_eq!(project.json("flaky")["flaky"][0]["label"], label);
}
