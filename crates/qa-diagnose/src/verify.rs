//! Runs a test in the setups in which it failed, often enough to trust a fix.

use std::num::NonZeroU32;

use itertools::Itertools;
use qa_command::Failure;
use qa_flaky::{Cause, Rate, Setup};
use qa_history::TestInfo;
use qa_report::{count, percent};
use qa_tapj::Fingerprint;
use serde::Serialize;

use crate::experiment::runner::TrialRunner;
use crate::investigation::Investigation;
use crate::lab_runner::LabRunner;
use crate::search::{Search, SearchGoal, SearchReport};

/// The fewest clean runs that prove a fix. A rate that rests on few runs may be far too high.
const FEWEST_RUNS: u32 = 10;
/// The rate assumed for a test that has failed only under imposed conditions, and has no diagnosis.
const ASSUMED: Rate = Rate { failures: 1, runs: 10 };
const SEEDS_FOR_AN_ORDER: usize = 40;

/// Whether a fix holds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixStatus {
    Fixed,
    NotFixed,
    Unproven,
}

/// The result of verifying a fix.
#[derive(Serialize)]
pub struct VerifyReport<'a> {
    pub verdict: FixStatus,
    #[serde(flatten)]
    pub test: &'a TestInfo,
    pub fingerprint: &'a Fingerprint,
    pub rate: f64,
    runs_needed: u32,
    pub runs: u32,
    confidence: f64,
    #[serde(flatten)]
    pub search: SearchReport,
}

/// Runs the test `runs` times in each setup, or else often enough for 99% confidence.
pub fn verify(investigation: &Investigation, runs: Option<NonZeroU32>) -> Result<VerifyReport<'_>, Failure> {
    let recipe = investigation.recipe();
    let rates = investigation.rate.into_iter().chain(recipe.map(|recipe| recipe.rate));
    let lowest =
        rates.filter(|rate| rate.failures > 0).min_by(|one, other| one.value().total_cmp(&other.value()));
    let rate = lowest.unwrap_or(ASSUMED);
    let needed = rate.runs_to_reproduce().unwrap_or(0).max(FEWEST_RUNS);

    let has_neighbours =
        recipe.map_or(!investigation.neighbours().is_empty(), |recipe| !recipe.setup.beside.is_empty());
    let budget = investigation.budget_for(runs);
    let mut runner = LabRunner::open(investigation, 1 + u32::from(has_neighbours), budget)?;
    let runs = runs.map_or(needed, NonZeroU32::get);
    let setups: Vec<_> = setups(investigation, &mut runner)?.into_iter().map(|setup| (setup, runs)).collect();
    let search = Search::run(&mut runner, &setups, 1, SearchGoal::AnyFailure);
    runner.clear_progress();
    runner.close()?;

    let findings = runner.findings();
    let failure = findings.reproduced.as_ref().or(findings.other_failure.as_ref());
    let clean = search.tried.iter().map(|(_, counts)| counts.passed).min().unwrap_or(0);
    let confidence = if failure.is_some() { 0.0 } else { 1.0 - (1.0 - rate.value()).powf(clean.into()) };
    let basis = format!(
        "At its rate of {}%, a fix takes {} to prove.",
        percent(rate.value()),
        count(needed, "clean run")
    );
    let (verdict, summary) = match failure {
        Some(_) if findings.reproduced.is_some() => {
            (FixStatus::NotFixed, "It still fails as it did.".to_owned())
        }
        Some(_) => (FixStatus::NotFixed, "It fails, though with another fingerprint than before.".to_owned()),
        None if clean >= needed => (
            FixStatus::Fixed,
            format!("{basis} It passed {clean} times where it used to fail, which gives 99% confidence."),
        ),
        None => (FixStatus::Unproven, format!("{basis} It had only {clean} in one of the setups.")),
    };
    let mut search = search.report(&runner, summary, failure, failure.is_none());
    if failure.is_none() {
        search.remarks.extend(caveats(investigation));
    }
    Ok(VerifyReport {
        verdict,
        test: &investigation.test,
        fingerprint: &investigation.mode.digest,
        rate: rate.value(),
        runs_needed: needed,
        runs: runner.runs(),
        confidence,
        search,
    })
}

/// Returns the setup that the diagnosis found to fail. With no diagnosis, or if a culprit has left the
/// suite, it returns the recorded setups.
fn setups(investigation: &Investigation, runner: &mut LabRunner) -> Result<Vec<Setup>, Failure> {
    let diagnosed =
        investigation.diagnosis.as_ref().and_then(|known| Some((known.cause, &known.recipe.as_ref()?.setup)));
    let mut setups = match diagnosed {
        Some((cause, setup)) if runner.present(setup.clone()) == *setup => {
            // An edit can move the bad luck to other seeds.
            let any_seed = (cause == Cause::Seed).then(Setup::default);
            [in_order(setup, runner)].into_iter().chain(any_seed).collect()
        }
        _ => {
            let recorded = investigation.failing_setups().into_iter().next().unwrap_or_default();
            let alone = Setup::under(recorded.conditions.clone());
            let beside = investigation.neighbours().into_iter().map(|(key, _)| key).collect();
            if diagnosed.is_some() {
                let remark = "A culprit has left the suite, so all the test's recorded company ran instead.";
                runner.remarks.insert(remark.to_owned());
            }
            vec![
                recorded,
                Setup { beside, ..alone.clone() },
                Setup { before: runner.file_mates(), ..alone.clone() },
                alone,
            ]
        }
    };
    let serial = runner.serial_tests();
    for setup in &mut setups {
        if serial.contains(runner.key())
            && setup.beside.extract_if(.., |key| serial.contains(key)).count() > 0
        {
            runner.remarks.insert(
                "The setting `serial` now keeps it from running beside its old neighbours.".to_owned(),
            );
        }
    }
    Ok(setups.into_iter().map(|setup| runner.present(setup)).unique().collect())
}

/// Finds a seed that runs the test after its polluters. After an edit, the old seed may run the test first,
/// where it passes without a fix.
fn in_order(setup: &Setup, runner: &mut LabRunner) -> Setup {
    if setup.before.is_empty() {
        return setup.clone();
    }
    for seed in setup.seed.into_iter().chain(1..).take(SEEDS_FOR_AN_ORDER) {
        let seeded = setup.with_seed(Some(seed));
        let has_run = runner
            .run(std::slice::from_ref(&seeded))
            .is_ok_and(|all_counts| all_counts.iter().any(|counts| counts.runs() > 0));
        if !has_run || setup.before.iter().all(|key| runner.findings().ahead.contains(key)) {
            return seeded;
        }
    }
    runner
        .remarks
        .insert(format!("None of {SEEDS_FOR_AN_ORDER} seeds runs it after all of its old company any more."));
    setup.with_seed(None)
}

fn caveats(investigation: &Investigation) -> impl Iterator<Item = String> {
    let is_unchanged = investigation.code.is_same_as(&investigation.records[0].run.suite) == Some(true);
    let is_undiagnosed = investigation.recipe().is_none();
    let caveats = [
        is_unchanged.then_some("The code has not changed since it last failed, so any fix lies outside it."),
        is_undiagnosed.then_some(
            "No diagnosis says what made it fail, so it ran in its recorded company. That proves nothing of a \
             failure that needs a certain time, a busy machine or a broken network.",
        ),
    ];
    caveats.into_iter().flatten().map(str::to_owned)
}
