//! The diagnosis against simulated suites, whose true causes are known.

use fastrand::Rng;
use qa_diagnose::experiment::{
    Case, Conclusion, Explanation, Halt, TrialCounts, TrialRunner, find_cause, moments,
};
use qa_flaky::Setup;
use qa_suite::Conditions;
use qa_tapj::TestKey;

const SEEDS: u64 = 200;
const RECORDED_SEED: u64 = 7;

/// `fails` gives the chance of a failure from a setup, and from how many runs there have been.
struct Simulation<F> {
    fails: F,
    random: Rng,
    runs: u32,
    budget: u32,
    can_impose: bool,
}

impl<F: FnMut(&Setup, u32) -> f64> TrialRunner for Simulation<F> {
    fn run(&mut self, setups: &[Setup]) -> Result<Vec<TrialCounts>, Halt> {
        assert!(setups.iter().all(|setup| setup.seed.is_some() && setup.conditions == setups[0].conditions));
        if !self.can_impose && !setups[0].conditions.are_none() {
            return Err(Halt::Unavailable);
        }
        let mut all_counts = Vec::new();
        for setup in setups {
            if self.runs >= self.budget {
                break;
            }
            let mut counts = TrialCounts::default();
            for _ in 0..=setup.repeats {
                self.runs += 1;
                let fails = self.random.f64() < (self.fails)(setup, self.runs);
                *if fails { &mut counts.reproduced } else { &mut counts.passed } += 1;
            }
            all_counts.push(counts);
        }
        Ok(all_counts)
    }

    fn spent(&self) -> f64 {
        f64::from(self.runs) / f64::from(self.budget)
    }
}

fn key(number: u64) -> TestKey {
    number.to_string().into()
}

/// Tests 0 to 999 ran before it, 1000 to 1019 beside it, and 2000 to 2099 before it when it passed.
fn case() -> Case {
    let now = jiff::civil::date(2025, 6, 2).at(15, 0, 0, 0);
    let after = |tests: std::ops::Range<u64>| Setup {
        before: tests.map(key).collect(),
        seed: Some(RECORDED_SEED),
        ..Setup::default()
    };
    Case {
        failures: vec![Setup { warmup: vec!["json".into(), "mathn".into()], ..after(0..1000) }],
        passes: vec![after(2000..2100)],
        neighbours: (1000..1020).map(|number| (key(number), 0.004)).collect(),
        controls: (3000..3003).map(key).collect(),
        awkward_moments: moments::awkward(now.date(), 0.01).into_iter().map(|moment| moment.0).collect(),
        calm_moments: moments::calm(now, []),
        runs: 250,
        ..Case::default()
    }
}

/// Also returns how often the test ran.
fn simulate(seed: u64, budget: u32, fails: impl FnMut(&Setup, u32) -> f64) -> (Conclusion, u32) {
    let mut runner = Simulation { fails, random: Rng::with_seed(!seed), runs: 0, budget, can_impose: true };
    (find_cause(&case(), &mut runner, seed), runner.runs)
}

/// The cause, and whom it blames.
fn verdict(explanation: &Explanation) -> String {
    let other_tests = |setup: &Setup| {
        let tests = setup.before.iter().chain(&setup.beside).map(ToString::to_string);
        setup.warmup.iter().cloned().chain(tests).collect::<Vec<_>>().join(" ")
    };
    match explanation {
        Explanation::Polluted(contrast) => format!("Polluted {}", other_tests(&contrast.failing.setup)),
        Explanation::Neighbour(contrast) => format!("Neighbour {}", other_tests(&contrast.failing.setup)),
        Explanation::Dependent(contrast) => format!("Dependent {}", other_tests(&contrast.passing.setup)),
        other => format!("{other:?}").split('(').next().unwrap().to_owned(),
    }
}

/// The verdict is right in at least this share of the simulations, and the others blame nobody.
#[track_caller]
fn assert_named(share: f64, truth: impl Fn(u64) -> String, fails: impl Fn(u64, &Setup, u32) -> f64) {
    let verdicts = (0..SEEDS).map(|seed| {
        let (conclusion, _) = simulate(seed, 20_000, |setup, runs| fails(seed, setup, runs));
        (seed, verdict(&conclusion.explanation))
    });
    let wrong: Vec<_> = verdicts.filter(|(seed, verdict)| *verdict != truth(*seed)).collect();
    assert!(wrong.iter().all(|(_, verdict)| !verdict.contains(' ')), "a bystander was blamed: {wrong:?}");
    assert!(wrong.len() as f64 <= (1.0 - share) * SEEDS as f64, "{} wrong: {wrong:?}", wrong.len());
}

fn either(holds: bool, then: f64, otherwise: f64) -> f64 {
    if holds { then } else { otherwise }
}

fn clock(setup: &Setup) -> &str {
    setup.conditions.clock.as_deref().unwrap_or("2025-06-02 15:00:00")
}

#[test]
fn a_polluter_among_a_thousand_takes_fewer_than_ninety_runs() {
    for seed in 0..SEEDS {
        let (conclusion, runs) =
            simulate(seed, 1000, |setup, _| either(setup.before.contains(&key(seed * 5)), 1.0, 0.0));
        assert_eq!(verdict(&conclusion.explanation), format!("Polluted {}", seed * 5));
        assert!(runs < 90, "{runs}");
    }
}

#[test]
fn a_polluter_is_found_through_noise() {
    for (after, otherwise, share) in [(1.0, 0.2, 0.97), (0.4, 0.0, 0.95), (0.7, 0.1, 0.7)] {
        let fails = |seed, setup: &Setup, _| either(setup.before.contains(&key(seed * 5)), after, otherwise);
        assert_named(share, |seed| format!("Polluted {}", seed * 5), fails);
    }
}

#[test]
fn two_tests_that_pollute_only_together_are_both_named() {
    let both = |seed, setup: &Setup, _| {
        either([seed, 999 - seed].iter().all(|&test| setup.before.contains(&key(test))), 1.0, 0.0)
    };
    assert_named(1.0, |seed| format!("Polluted {seed} {}", 999 - seed), both);
}

#[test]
fn a_library_is_named_like_a_test() {
    assert_named(
        1.0,
        |_| "Polluted mathn".into(),
        |_, setup, _| either(setup.warmup.contains(&"mathn".into()), 1.0, 0.0),
    );
}

#[test]
fn a_test_that_needs_another_is_dependent() {
    let fails = |seed, setup: &Setup, _| either(setup.before.contains(&key(2000 + seed % 100)), 0.0, 1.0);
    assert_named(1.0, |seed| format!("Dependent {}", 2000 + seed % 100), fails);
}

#[test]
fn a_leak_by_many_tests_blames_none() {
    let (conclusion, _) = simulate(1, 20_000, |setup, _| either(setup.before.len() > 300, 1.0, 0.0));
    assert_eq!(verdict(&conclusion.explanation), "Crowded");
}

#[test]
fn what_stays_broken_after_its_company_blames_none() {
    let mut is_poisoned = false;
    let (conclusion, _) = simulate(1, 20_000, |setup, _| {
        is_poisoned |= setup.before.contains(&key(5));
        either(is_poisoned, 1.0, 0.0)
    });
    assert_eq!(verdict(&conclusion.explanation), "Poisoned");
}

#[test]
fn a_neighbour_is_named_though_they_seldom_meet() {
    for rate in [0.9, 0.15] {
        let fails = |seed, setup: &Setup, _| either(setup.beside.contains(&key(1000 + seed % 20)), rate, 0.0);
        assert_named(0.98, |seed| format!("Neighbour {}", 1000 + seed % 20), fails);
    }
}

#[test]
fn neighbours_are_named_as_a_crowd_if_time_runs_out_on_the_search() {
    let (conclusion, _) = simulate(1, 1500, |setup, _| setup.beside.len().pow(2) as f64 / 4000.0);
    assert_eq!(verdict(&conclusion.explanation), "Crowded");
}

#[test]
fn a_test_that_any_busy_neighbour_slows_down_is_load() {
    let fails = |_, setup: &Setup, _| {
        either(setup.conditions.stress, 0.5, either(setup.beside.is_empty(), 0.01, 0.3))
    };
    assert_named(0.99, |_| "Load".into(), fails);
}

#[test]
fn a_seed_is_not_blamed_on_the_tests_that_draw_before_it() {
    // Some tests draw a number, and so move the test on to another one, which is unlucky one time in twenty.
    let fails = |_, setup: &Setup, _| {
        let (seed, draws) = (setup.seed.unwrap(), u64::from(setup.before.contains(&key(77))));
        either(
            (seed == RECORDED_SEED && draws == 1) || Rng::with_seed(seed * 2 + draws).u8(..20) == 0,
            1.0,
            0.0,
        )
    };
    assert_named(0.99, |_| "Seed".into(), fails);
}

#[test]
fn a_seed_that_is_read_at_boot_is_found_by_booting() {
    let fails = |_, setup: &Setup, _| either(!setup.fresh_boot || setup.seed.unwrap() % 4 == 3, 1.0, 0.0);
    assert_named(0.95, |_| "Seed".into(), fails);
}

#[test]
fn times_and_zones_are_clock() {
    let awkward: [fn(&Setup) -> bool; 4] = [
        |setup| clock(setup).contains("23:59:59"),
        |setup| clock(setup).contains("-31 "),
        |setup| setup.conditions.timezone.is_some(),
        |setup| clock(setup).contains(" 15:"),
    ];
    assert_named(
        1.0,
        |_| "Clock".into(),
        |seed, setup, _| either(awkward[seed as usize % 4](setup), 1.0, 0.0),
    );
}

#[test]
fn the_means_of_setting_the_clock_is_not_the_clock() {
    let (conclusion, _) = simulate(1, 20_000, |setup, _| either(setup.conditions.clock.is_some(), 1.0, 0.0));
    assert_eq!(verdict(&conclusion.explanation), "Inconclusive");
}

#[test]
fn the_remaining_causes_are_named() {
    assert_named(
        1.0,
        |_| "Network".into(),
        |_, setup, _| either(setup.conditions == Conditions::OFFLINE, 1.0, 0.0),
    );
    assert_named(1.0, |_| "Broken".into(), |_, _, _| 1.0);
    assert_eq!(verdict(&simulate(1, 20_000, |_, _| 0.0).0.explanation), "NotReproduced");
}

#[test]
fn chance_is_blamed_on_nobody() {
    for (rate, share) in [(0.04, 0.95), (0.15, 0.99), (0.5, 0.99), (0.8, 0.97)] {
        assert_named(share, |_| "Random".into(), |_, _, _| rate);
    }
}

#[test]
fn nor_is_a_machine_that_is_busy_in_spells() {
    let spells = |seed, _: &Setup, runs: u32| either((u64::from(runs) + seed) % 97 < 30, 0.9, 0.02);
    assert_named(0.9, |_| "Random".into(), spells);
    assert_named(0.97, |_| "Random".into(), |_, _, runs| either(runs % 3 == 0, 1.0, 0.0));
}

#[test]
fn a_lead_that_was_never_confirmed_is_not_named() {
    for budget in 1..55 {
        let (conclusion, runs) =
            simulate(1, budget, |setup, _| either(setup.before.contains(&key(5)), 1.0, 0.0));
        let named = verdict(&conclusion.explanation);
        assert!(["NotReproduced", "Inconclusive", "Crowded"].contains(&named.as_str()), "{budget}: {named}");
        assert!(runs <= budget);
    }
}

#[test]
fn conditions_that_cannot_be_had_are_passed_over() {
    let mut runner = Simulation {
        fails: |_: &Setup, _| 0.3,
        random: Rng::with_seed(1),
        runs: 0,
        budget: 5000,
        can_impose: false,
    };
    assert_eq!(find_cause(&case(), &mut runner, 1).explanation, Explanation::Random);
}
