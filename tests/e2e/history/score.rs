//! `qa score`.

use serde_json::json;

use super::project::{Project, hours_ago};

fn decade() -> Project {
    let project = Project::new();
    let rows = ["..........", "AAAAA.....", ".A.A.A.A.A", ".....AAAAA", "AAAAAAAAAA"];
    let tests: Vec<_> =
        ["sound", "mended", "fickle", "newly broken", "hopeless"].into_iter().zip(rows).collect();
    project.archive(hours_ago(24 * 30), "c1", &tests);
    project
}

#[test]
fn the_table_ranks_and_says_how_each_test_stands() {
    insta::assert_snapshot!(decade().text("score"));
}

#[test]
fn json_and_csv_give_the_scores() {
    let project = decade();
    let scores = |command| {
        json!(Vec::from_iter(
            project.json(command).as_array().unwrap().iter().map(|row| json!([row["label"], row["score"]]))
        ))
    };
    assert_eq!(
        scores("score"),
        json!([["hopeless", 55], ["newly broken", 40], ["fickle", 30], ["mended", 15]])
    );
    assert_eq!(scores("score --last 2 --limit 1"), json!([["newly broken", 3]]));
    assert!(
        project.text("score --format csv").lines().nth(1).unwrap().starts_with("55,failing,Cart hopeless,")
    );
    assert_eq!(Project::new().json("score"), json!([]));
}
