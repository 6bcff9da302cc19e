//! `qa flaky diagnose`: names the cause of a failure.

mod case;
mod command;
mod findings;
mod page;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use qa_flaky::Diagnosis;
use qa_flaky::experiment::{self, Bench};
use serde::Serialize;

use super::Survey;
use super::study::{Choice, Study, Workbench};
use crate::exit::{self, Exit, Outcome};
use crate::history::view::{self, Format};
use crate::history::{Named, create};

/// The rest of the budget is kept for trying out the command that is printed.
const SHARE_FOR_EXPERIMENTS: f64 = 0.9;
const LEAST_TIME_FOR_THE_COMMAND: Duration = Duration::from_secs(2);

/// Find out by experiment why a test fails
///
/// It runs the test alone, after and beside the tests that it failed with, with other seeds, at other times,
/// under load and with no network. A cause is named only if it stands against a control. The runs are not
/// archived, but the diagnosis is.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky diagnose 1                           The most urgent flaky test
  qa flaky diagnose 'spec/cart_spec.rb[1:2]'    Any test that has failed, flaky or not
  qa flaky diagnose 1 --fingerprint B           Its second way of failing
  qa flaky diagnose 1 --budget 1800             Allow half an hour")]
pub(super) struct Diagnose {
    #[command(flatten)]
    choice: Choice,
    /// Give up once it has passed alone this many times [default: from its recorded rate, and at least 250]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    diagnosis: &'a Diagnosis,
    #[serde(flatten)]
    test: &'a Named,
    runs: u32,
    seconds: f64,
    remarks: Vec<String>,
}

impl Diagnose {
    pub(super) fn execute(self, survey: &Survey, format: Format) -> Outcome {
        let mut study = Study::begin(survey, &self.choice, format)?;
        let passes = case::passing_runs(survey, &mut study)?;
        let budget = self.choice.budget.unwrap_or_else(|| study.usual_budget());
        let deadline = Instant::now() + budget;
        let jobs = if study.neighbours().is_empty() { 1 } else { 2 };
        let mut bench = Workbench::open(&study, jobs, Some(budget.mul_f64(SHARE_FOR_EXPERIMENTS)))?;
        let case = case::gather(&study, &passes, &bench, budget, self.runs);
        let conclusion = experiment::diagnose(&case, &mut bench, fastrand::u64(..));
        let is_spent = bench.spent() >= 1.0;
        bench.close()?;

        let mut diagnosis = findings::word(&conclusion, &study, &bench);
        let mut remarks: Vec<String> = bench.remarks.iter().cloned().collect();
        remarks.extend(case::caveats(&study));
        remarks.extend((conclusion.was_cut_short && is_spent).then(|| {
            format!("The budget of {} s ran out first; --budget SECONDS gives it more.", budget.as_secs_f64())
        }));
        if let Some(recipe) = &diagnosis.recipe {
            bench.say("Trying out a command that shows the failure");
            let deadline = deadline.max(Instant::now() + LEAST_TIME_FOR_THE_COMMAND);
            let command = command::find(recipe, &study, &bench, deadline)?;
            diagnosis.command = Some(command.unwrap_or_else(|| study.suggest(survey, &self.choice, "repro")));
        }
        bench.clear_progress();
        save(survey, &study, &diagnosis);

        let report = Report {
            diagnosis: &diagnosis,
            test: &study.test,
            runs: bench.runs(),
            seconds: bench.seconds(),
            remarks,
        };
        match format {
            Format::Json => view::print_json(&report)?,
            _ => page::page(&report, &study, &bench, survey, &self.choice).print()?,
        }
        Ok(Exit::GREEN)
    }
}

/// A search that finds nothing, as after a fix, must not cost `verify` the recipe of one that did.
fn save(survey: &Survey, study: &Study, diagnosis: &Diagnosis) {
    if diagnosis.recipe.is_none() && study.diagnosis.as_ref().is_some_and(|known| known.recipe.is_some()) {
        return;
    }
    if let Err(failure) =
        create(survey.folder).and_then(|archive| Ok(archive.save_diagnosis(study.number, diagnosis)?))
    {
        exit::tell(format_args!("warning: the diagnosis is not archived: {}", failure.message));
    }
}
