//! What must hold for any history.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qa_flaky::{Classification, Rate, detect, score};

use crate::sketch::{history, run};

fn runs() -> impl Strategy<Value = Vec<(String, String)>> {
    let text = |symbols: &'static str, length| {
        let symbols = prop::sample::select(symbols.chars().collect::<Vec<_>>());
        prop::collection::vec(symbols, length).prop_map(String::from_iter)
    };
    prop::collection::vec((text("123", 0..2), text("...._ABa", 4..5)), 0..12)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn detection_agrees_with_comparing_every_pair_of_runs(runs in runs()) {
        let contradicts = |test: usize| runs.iter().any(|(coderef, tests)| match &tests[test..=test] {
            "a" => true,
            "A" | "B" => runs.iter().any(|(other, tests)| {
                !coderef.is_empty() && other == coderef && matches!(&tests[test..=test], "." | "a")
            }),
            _ => false,
        });
        let expected: BTreeSet<_> = (0..4).filter(|&test| contradicts(test)).collect();
        let findings = detect(&history(runs.iter().map(|(coderef, tests)| run(coderef, tests))));
        let all = || findings.flaky.iter().chain(&findings.broken);
        let flakes = all().filter(|finding| finding.verdict != Classification::Broken);
        prop_assert_eq!(flakes.map(|finding| finding.test.0 as usize).collect::<BTreeSet<_>>(), expected);
        prop_assert!(findings.has_evidence || findings.flaky.is_empty());
        prop_assert!(all().all(|finding| finding.occurrences().count() == finding.rate.failures as usize));
        prop_assert!(findings.flaky.is_sorted_by(|one, next| one.priority >= next.priority));
    }

    #[test]
    fn a_score_is_the_sum_of_its_failures_places(runs in runs(), last in 1..15usize) {
        let window = &runs[runs.len().saturating_sub(last)..];
        let scores = score(&history(runs.iter().map(|(coderef, tests)| run(coderef, tests))), last);
        for test in 0..4 {
            let failed = window.iter().zip(1..).filter(|((_, tests), _)| tests.as_bytes()[test].is_ascii_alphabetic());
            let actual = scores.tests.iter().find(|score| score.test.0 as usize == test).map_or(0, |one| one.score);
            prop_assert_eq!(actual, failed.map(|(_, place)| place).sum::<u64>());
        }
    }

    #[test]
    fn a_rates_figures_are_sound(failures in 1..500u32, passes in 0..5000u32) {
        let rate = Rate { failures, runs: failures + passes };
        let (low, high) = rate.interval();
        prop_assert!(0.0 < low && low <= rate.value() && rate.value() <= high && high <= 1.0);
        let (narrow_low, narrow_high) = Rate { failures: failures * 4, runs: rate.runs * 4 }.interval();
        prop_assert!(narrow_high - narrow_low < high - low);
        let miss = |runs: u32| (1.0 - rate.value()).powi(runs as i32);
        let needed = rate.runs_to_reproduce().unwrap();
        prop_assert!(miss(needed) <= 0.010_001 && miss(needed - 1) > 0.01);
    }
}
