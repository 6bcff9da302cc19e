//! `qa flaky verify`: runs a test as it used to fail, often enough to trust a fix.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use qa_flaky::experiment::{Bench, Setup};
use qa_flaky::{Cause, Evidence, Rate, Recipe};
use qa_tapj::Fingerprint;
use serde::Serialize;

use super::profile::Example;
use super::study::{self, CANNOT_TELL, Choice, Hunt, Quarry, Study, Workbench};
use super::{Survey, repro};
use crate::exit::{Exit, Failure, Outcome};
use crate::history::Named;
use crate::history::view::{self, DIM, Format, GREEN, PLAIN, Page, RED, YELLOW, count, percent};

/// However high the rate, since one that rests on few runs may be far too high.
const FEWEST_RUNS: u32 = 10;
/// For a test that has failed only under imposed conditions, and has no diagnosis.
const ASSUMED: Rate = Rate { failures: 1, runs: 10 };
const SEEDS_FOR_AN_ORDER: usize = 40;

/// Prove a fix: run a test as it used to fail, often enough for 99% confidence
///
/// It exits with 0 if the fix holds, 1 if the test still fails, and 125 if that is not proven either way.
/// Run `qa flaky diagnose` before the fix, so that this knows what used to fail.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky verify 1
  qa flaky verify 'spec/cart_spec.rb[1:2]' --runs 500")]
pub(super) struct Verify {
    #[command(flatten)]
    choice: Choice,
    /// Run it this many times in each setup [default: as many as give 99% confidence]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Fixed,
    NotFixed,
    Unproven,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: Verdict,
    #[serde(flatten)]
    test: &'a Named,
    fingerprint: &'a Fingerprint,
    rate: f64,
    runs_needed: u32,
    runs: u32,
    confidence: f64,
    summary: String,
    evidence: Vec<Evidence>,
    remarks: Vec<String>,
    failure: Option<Example>,
}

impl Verify {
    pub(super) fn execute(self, survey: &Survey, format: Format, serial: Vec<String>) -> Outcome {
        let mut study = Study::begin(survey, &self.choice, format)?;
        study.config.serial = serial;
        let recipe = study.diagnosis.as_ref().and_then(|known| known.recipe.as_ref());
        let rates = study
            .rate
            .into_iter()
            .chain(recipe.map(|&Recipe { failures, runs, .. }| Rate { failures, runs }));
        let rate = rates
            .filter(|rate| rate.failures > 0)
            .min_by(|one, other| one.value().total_cmp(&other.value()))
            .unwrap_or(ASSUMED);
        let needed = rate.runs_to_reproduce().unwrap_or(0).max(FEWEST_RUNS);

        let has_neighbours =
            recipe.map_or(!study.neighbours().is_empty(), |recipe| !recipe.setup.beside.is_empty());
        let budget = self.choice.budget.or_else(|| self.runs.is_none().then(|| study.usual_budget()));
        let mut bench = Workbench::open(&study, 1 + u32::from(has_neighbours), budget)?;
        let runs = self.runs.map_or(needed, NonZeroU32::get);
        let setups: Vec<_> = setups(&study, &mut bench)?.into_iter().map(|setup| (setup, runs)).collect();
        let hunt = Hunt::run(&mut bench, &setups, 1, Quarry::AnyFailure);
        bench.clear_progress();
        bench.close()?;

        let findings = bench.findings();
        let failure = findings.reproduced.as_ref().or(findings.other_failure.as_ref());
        let clean = hunt.tried.iter().map(|(_, tally)| tally.passed).min().unwrap_or(0);
        let confidence = if failure.is_some() { 0.0 } else { 1.0 - (1.0 - rate.value()).powf(clean.into()) };
        let basis = format!(
            "At its rate of {}%, a fix takes {} to prove.",
            percent(rate.value()),
            count(needed, "clean run")
        );
        let (verdict, summary) = match failure {
            Some(_) if findings.reproduced.is_some() => {
                (Verdict::NotFixed, "It still fails as it did.".to_owned())
            }
            Some(_) => {
                (Verdict::NotFixed, "It fails, though with another fingerprint than before.".to_owned())
            }
            None if clean >= needed => (
                Verdict::Fixed,
                format!("{basis} It passed {clean} times where it used to fail, which gives 99% confidence."),
            ),
            None => (Verdict::Unproven, format!("{basis} It had only {clean} in one of the setups.")),
        };
        let mut remarks: Vec<String> = bench.remarks.iter().cloned().collect();
        if failure.is_none() {
            remarks.extend(caveats(&study));
        }
        let tried = hunt.tried.iter().filter(|(_, tally)| tally.runs() > 0 || failure.is_none());
        let report = Report {
            verdict,
            test: &study.test,
            fingerprint: &study.way.digest,
            rate: rate.value(),
            runs_needed: needed,
            runs: bench.runs(),
            confidence,
            summary,
            evidence: tried
                .map(|(setup, tally)| study::evidence(study::describe(setup, &bench.tests), *tally))
                .collect(),
            remarks,
            failure: failure.map(Example::fresh),
        };
        if format == Format::Json {
            view::print_json(&report)?;
        } else {
            repro::show(failure);
            page(&report, study.suggest(survey, &self.choice, "diagnose")).print()?;
        }
        Ok(match verdict {
            Verdict::Fixed => Exit::GREEN,
            Verdict::NotFixed => Exit::RED,
            Verdict::Unproven => CANNOT_TELL,
        })
    }
}

/// What the diagnosis found to fail. Without that, or if a culprit has gone, all the company that it had.
fn setups(study: &Study, bench: &mut Workbench) -> Result<Vec<Setup>, Failure> {
    let diagnosed =
        study.diagnosis.as_ref().and_then(|known| Some((known.cause, &known.recipe.as_ref()?.setup)));
    let mut setups = match diagnosed {
        Some((cause, setup)) if bench.present(setup.clone()) == *setup => {
            // An edit can move the bad luck to other seeds.
            let any_seed = (cause == Cause::Seed).then(Setup::default);
            [in_order(setup, bench)].into_iter().chain(any_seed).collect()
        }
        _ => {
            let scene = study.scenes().into_iter().next().unwrap_or_default();
            let alone = Setup::under(scene.conditions.clone());
            let beside = study.neighbours().into_iter().map(|(key, _)| key).collect();
            let gone = diagnosed
                .map(|_| "A culprit has left the suite, so all the test's recorded company ran instead.");
            bench.remarks.extend(gone.map(str::to_owned));
            vec![
                scene,
                Setup { beside, ..alone.clone() },
                Setup { before: bench.file_mates(), ..alone.clone() },
                alone,
            ]
        }
    };
    let serial = bench.serial_tests()?;
    for setup in setups.iter_mut().filter(|_| serial.contains(bench.key())).collect::<Vec<_>>() {
        if setup.beside.extract_if(.., |key| serial.contains(key)).count() > 0 {
            bench.remarks.insert(
                "The setting `serial` now keeps it from running beside its old neighbours.".to_owned(),
            );
        }
    }
    Ok(setups.into_iter().map(|setup| bench.present(setup)).collect::<IndexSet<_>>().into_iter().collect())
}

/// After an edit, the old seed may run the test ahead of its polluters, where it passes without a fix.
fn in_order(setup: &Setup, bench: &mut Workbench) -> Setup {
    if setup.before.is_empty() {
        return setup.clone();
    }
    for seed in setup.seed.into_iter().chain(1..).take(SEEDS_FOR_AN_ORDER) {
        let seeded = setup.with_seed(Some(seed));
        let has_run = bench
            .run(std::slice::from_ref(&seeded))
            .is_ok_and(|tallies| tallies.iter().any(|tally| tally.runs() > 0));
        if !has_run || setup.before.iter().all(|key| bench.findings().ahead.contains(key)) {
            return seeded;
        }
    }
    bench
        .remarks
        .insert(format!("None of {SEEDS_FOR_AN_ORDER} seeds runs it after all of its old company any more."));
    setup.with_seed(None)
}

fn caveats(study: &Study) -> impl Iterator<Item = String> {
    let is_unchanged = study.code.is_that_of(&study.records[0].run.suite) == Some(true);
    let is_undiagnosed = study.diagnosis.as_ref().is_none_or(|known| known.recipe.is_none());
    let caveats = [
        is_unchanged.then_some("The code has not changed since it last failed, so any fix lies outside it."),
        is_undiagnosed.then_some(
            "No diagnosis says what made it fail, so it ran in its recorded company. That proves nothing of a \
             failure that needs a certain time, a busy machine or a broken network.",
        ),
    ];
    caveats.into_iter().flatten().map(str::to_owned)
}

fn page(report: &Report, diagnose: String) -> Page {
    let mut page = Page::new();
    let (colour, verdict) = match report.verdict {
        Verdict::Fixed => (GREEN, "fixed"),
        Verdict::NotFixed => (RED, "not fixed"),
        Verdict::Unproven => (YELLOW, "unproven"),
    };
    study::heading(&mut page, colour, verdict, report.test);
    page.paragraph(2, PLAIN, &report.summary);
    page.gap();
    study::chart(&mut page, &report.evidence);
    for remark in &report.remarks {
        page.gap();
        page.paragraph(2, DIM, remark);
    }
    if report.verdict == Verdict::NotFixed {
        page.next("Find out why:", diagnose);
    }
    page
}
