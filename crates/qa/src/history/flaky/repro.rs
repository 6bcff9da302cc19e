//! `qa flaky repro`: runs a test until its archived failure comes back.

use std::num::NonZeroU32;
use std::thread;

use indexmap::IndexSet;
use qa_flaky::experiment::Setup;
use qa_flaky::{Cause, Evidence, Rate};
use qa_report::{Terminal, TerminalOptions};
use qa_tapj::{Event, Fingerprint, Sink, Test};
use serde::Serialize;

use super::Survey;
use super::profile::Example;
use super::study::{self, CANNOT_TELL, Choice, Hunt, Quarry, Study, Workbench};
use crate::exit::{Exit, Failure, Outcome};
use crate::history::Named;
use crate::history::view::{self, DIM, Format, GREEN, PLAIN, Page, RED, YELLOW, count, percent, seconds};

const SCENES: usize = 2;
const FEWEST_RUNS: u32 = 100;

/// Run a test, alone and in its recorded company, until its archived failure comes back
///
/// It exits with 1 if the failure came back, 0 if it did not, and 125 if it cannot tell, as `git bisect run`
/// expects. The runs are not archived.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky repro 1                                       The most urgent flaky test
  qa flaky repro 'adds up' --runs 1000                   Try harder
  git bisect run qa flaky repro 'adds up' --budget 60    Find the commit that made it flaky")]
pub(super) struct Repro {
    #[command(flatten)]
    choice: Choice,
    /// Stop after this many runs in all [default: enough to show the recorded rate, and at least 100]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
    /// How many workers to run at once [default: the available cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    jobs: Option<u32>,
}

#[derive(Serialize)]
struct Report<'a> {
    /// Null if it cannot tell.
    reproduced: Option<bool>,
    #[serde(flatten)]
    test: &'a Named,
    fingerprint: &'a Fingerprint,
    runs: u32,
    /// With 99% confidence, it fails less often than this.
    ruled_out: Option<f64>,
    summary: String,
    evidence: Vec<Evidence>,
    remarks: Vec<String>,
    failure: Option<Example>,
}

impl Repro {
    /// To `git bisect run`, any other status below 128 would mean a bad commit.
    pub(super) fn execute(self, survey: Result<Survey, Failure>, format: Format) -> Outcome {
        let outcome = survey.and_then(|survey| self.hunt(&survey, format));
        outcome.map_err(
            |failure| if failure.exit.0 < 128 { Failure { exit: CANNOT_TELL, ..failure } } else { failure },
        )
    }

    fn hunt(&self, survey: &Survey, format: Format) -> Outcome {
        let study = Study::begin(survey, &self.choice, format)?;
        let cores = || thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        // Its copies would be each other's neighbours.
        let collides = study.diagnosis.as_ref().is_some_and(|known| known.cause == Cause::Neighbour);
        let jobs = self.jobs.unwrap_or_else(cores);
        let budget = self.choice.budget.or_else(|| self.runs.is_none().then(|| study.usual_budget()));
        let mut bench = Workbench::open(&study, jobs.max(if self.jobs.is_some() { 1 } else { 2 }), budget)?;
        let setups = self.share_out(&study, setups(&study, &bench, self.jobs != Some(1)));
        let hunt = Hunt::run(&mut bench, &setups, if collides { 1 } else { jobs }, Quarry::TheFailure);
        bench.clear_progress();
        bench.close()?;

        let (reproduced, summary) = judge(&hunt, &bench, &study);
        let findings = bench.findings();
        let failure =
            findings.reproduced.as_ref().or(findings.other_failure.as_ref().filter(|_| reproduced.is_none()));
        let tried = hunt.tried.iter().filter(|(_, tally)| tally.runs() > 0);
        let report = Report {
            reproduced,
            test: &study.test,
            fingerprint: &study.way.digest,
            runs: hunt.total().runs(),
            ruled_out: (reproduced == Some(false)).then(|| Rate::ruled_out_by(hunt.total().passed)),
            summary,
            evidence: tried
                .map(|(setup, tally)| study::evidence(study::describe(setup, &bench.tests), *tally))
                .collect(),
            remarks: bench.remarks.iter().cloned().collect(),
            failure: failure.map(Example::fresh),
        };
        match format {
            Format::Json => view::print_json(&report)?,
            _ => self.print(&report, failure, survey, &study)?,
        }
        Ok(reproduced.map_or(CANNOT_TELL, |reproduced| if reproduced { Exit::RED } else { Exit::GREEN }))
    }

    fn share_out(&self, study: &Study, setups: Vec<Setup>) -> Vec<(Setup, u32)> {
        let ways = setups.len() as u32;
        let each = study.rate.and_then(Rate::runs_to_reproduce).unwrap_or(0);
        let usual =
            if self.choice.budget.is_some() { u32::MAX } else { each.saturating_mul(ways).max(FEWEST_RUNS) };
        let runs = self.runs.map_or(usual, NonZeroU32::get);
        setups
            .into_iter()
            .zip(0..)
            .map(|(setup, index)| (setup, runs / ways + u32::from(index < runs % ways)))
            .collect()
    }

    fn print(
        &self,
        report: &Report,
        failure: Option<&Test>,
        survey: &Survey,
        study: &Study,
    ) -> Result<(), Failure> {
        show(failure);
        let mut page = Page::new();
        let (colour, verdict) = match report.reproduced {
            Some(true) => (RED, "reproduced"),
            Some(false) => (GREEN, "not reproduced"),
            None => (YELLOW, "cannot tell"),
        };
        study::heading(&mut page, colour, verdict, report.test);
        page.paragraph(2, PLAIN, &report.summary);
        page.gap();
        study::chart(&mut page, &report.evidence);
        page.gap();
        report.remarks.iter().for_each(|remark| page.paragraph(2, DIM, remark));
        let suggest = |action| study.suggest(survey, &self.choice, action);
        match (report.reproduced, study.diagnosis.as_ref().and_then(|known| known.recipe.as_ref())) {
            (None, _) => {}
            (Some(_), Some(_)) => page.next("Once it is fixed, prove it:", suggest("verify")),
            (Some(true), None) => page.next("Find out why:", suggest("diagnose")),
            (Some(false), None) => {
                page.next("Try it at other times, under load and with no network:", suggest("diagnose"))
            }
        }
        page.print()
    }
}

/// Prints a failure as a run does, with its source and locals.
pub(super) fn show(failure: Option<&Test>) {
    if let Some(test) = failure {
        // The page that follows reports any trouble with standard output.
        let _ =
            Terminal::new(TerminalOptions::default()).record(&Event::TestFinished(Box::new(test.clone())));
    }
}

/// The likeliest to fail comes first.
fn setups(study: &Study, bench: &Workbench, has_two_workers: bool) -> Vec<Setup> {
    let scenes = study.scenes();
    let alone = Setup::under(scenes.first().map(|scene| scene.conditions.clone()).unwrap_or_default());
    let beside = study.neighbours().into_iter().map(|(key, _)| key).collect();
    let diagnosed = study.diagnosis.iter().filter_map(|known| Some(known.recipe.as_ref()?.setup.clone()));
    let guessed = study.is_foreign().then(|| Setup { before: bench.file_mates(), ..Setup::default() });
    let all = diagnosed
        .chain(scenes.into_iter().take(SCENES))
        .chain([Setup { beside, ..alone.clone() }, alone])
        .chain(guessed);
    let all =
        all.map(|setup| bench.present(setup)).filter(|setup| has_two_workers || setup.beside.is_empty());
    all.collect::<IndexSet<_>>().into_iter().collect()
}

fn judge(hunt: &Hunt, bench: &Workbench, study: &Study) -> (Option<bool>, String) {
    let total = hunt.total();
    let effort = format!("{} in {}", count(total.runs(), "run"), seconds(bench.seconds()));
    if let Some((setup, had_copies)) = &hunt.catch {
        let copies = if *had_copies { ", while other workers ran it too" } else { "" };
        let how = study::describe(setup, &bench.tests);
        return (Some(true), format!("The archived failure came back {how}{copies}. It took {effort}."));
    }
    let first = &hunt.tried[0];
    let lacks_company = study.scenes().into_iter().take(1).any(|scene| bench.present(scene.clone()) != scene);
    let doubt = if total.passed == 0 {
        "It failed every time, but in another way, which may hide the archived failure."
    } else if first.1.passed == 0 {
        "It never passed in the setup that was likeliest to show the failure."
    } else if lacks_company && !bench.load_errors.is_empty() {
        "Some of its company could not run, as the suite did not load whole."
    } else {
        let rate = percent(Rate::ruled_out_by(total.passed));
        let recorded = study.rate.map(|rate| format!(" Its recorded rate is {}%.", percent(rate.value())));
        return (
            Some(false),
            format!(
                "The failure did not come back in {effort}. With 99% confidence, that rules out a rate of {rate}% or more \
             over these setups.{}",
                recorded.unwrap_or_default()
            ),
        );
    };
    (None, doubt.to_owned())
}
