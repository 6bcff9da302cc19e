//! Scores and rates, against figures worked out elsewhere.

use qa_flaky::{Rate, Trend, score};

use crate::sketch::{history, run};

/// Newest first, with each run at a coderef of its own.
fn scored(outcomes: &str, last: usize) -> Option<(u64, Trend)> {
    let outcomes = outcomes.replace('S', ".");
    let runs = outcomes.chars().rev().enumerate().map(|(at, one)| run(&at.to_string(), &one.to_string()));
    score(&history(runs), last).tests.first().map(|test| (test.score, test.trend))
}

#[test]
fn newer_failures_score_more() {
    assert_eq!(scored("FFFFFFFFFF", 10), Some((55, Trend::Failing)));
    assert_eq!(scored("FFFFFSSSSS", 10), Some((40, Trend::Failing)));
    assert_eq!(scored("FSFSFSFSFS", 10), Some((30, Trend::Flaky)));
    assert_eq!(scored("SSSSSFFFFF", 10), Some((15, Trend::Recovered)));
    assert_eq!(scored("SSSSSSSSSSF", 10), None);
}

#[test]
fn fewer_runs_retries_and_absences_are_scored() {
    assert_eq!(scored("FSF", 10), Some((4, Trend::Flaky)));
    assert_eq!(scored("fSS", 10), Some((3, Trend::Flaky)));
    assert_eq!(scored("_F_F", 10), Some((4, Trend::Failing)));
    assert_eq!(scored("SFFS", 10), Some((5, Trend::Recovered)));
}

#[test]
fn each_round_is_a_run() {
    let scores = score(&history([run("c1", "F|.|F|.")]), 3);
    assert_eq!((scores.runs, scores.tests[0].score, scores.tests[0].trend), (3, 2, Trend::Flaky));
}

#[test]
fn rates_give_the_known_figures() {
    let rate = |failures, runs| Rate { failures, runs };
    let needed = [rate(1, 10), rate(1, 2), rate(9, 10), rate(3, 3), rate(0, 5)].map(Rate::runs_to_reproduce);
    assert_eq!(needed, [Some(44), Some(7), Some(2), Some(1), None]);
    let (low, high) = rate(10, 100).interval();
    assert_eq!(format!("{low:.4} {high:.4}"), "0.0552 0.1744");
    assert!((rate(0, 0).chance_of_streak(3) - 0.25).abs() < 1e-12);
}
