//! Finds the cause of a failure by experiment, and archives the diagnosis.

mod command;
mod explain;
mod gather;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use qa_command::{Failure, tell};
use qa_flaky::Diagnosis;
use qa_history::{FlakyAnalysis, TestInfo, create_archive};
use qa_runner::ListedTest;
use serde::Serialize;

use crate::experiment::runner::TrialRunner;
use crate::experiment::strategy::find_cause;
use crate::investigation::Investigation;
use crate::lab_runner::LabRunner;

/// The share of the budget for experiments. The rest is for trying out the command that is printed.
const SHARE_FOR_EXPERIMENTS: f64 = 0.9;
const LEAST_TIME_FOR_THE_COMMAND: Duration = Duration::from_secs(2);

/// A diagnosis, with the effort that it took.
#[derive(Serialize)]
pub struct DiagnosisReport {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    #[serde(flatten)]
    pub test: TestInfo,
    pub runs: u32,
    pub seconds: f64,
    pub remarks: Vec<String>,
    /// The tests of the suite, for looking up the culprits.
    #[serde(skip)]
    pub suite: Vec<ListedTest>,
}

/// Diagnoses the failure. It gives up once the test has passed alone `runs` times.
pub fn diagnose(
    analysis: &FlakyAnalysis,
    investigation: &mut Investigation,
    runs: Option<NonZeroU32>,
) -> Result<DiagnosisReport, Failure> {
    let passes = gather::passing_runs(analysis, investigation)?;
    let budget = investigation.budget.unwrap_or_else(|| investigation.usual_budget());
    let deadline = Instant::now() + budget;
    let jobs = if investigation.neighbours().is_empty() { 1 } else { 2 };
    let mut runner = LabRunner::open(investigation, jobs, Some(budget.mul_f64(SHARE_FOR_EXPERIMENTS)))?;
    let case = gather::case(investigation, &passes, &runner, budget, runs);
    let conclusion = find_cause(&case, &mut runner, fastrand::u64(..));
    let is_spent = runner.spent() >= 1.0;
    runner.close()?;

    let mut diagnosis = explain::to_diagnosis(&conclusion, investigation, &runner);
    let mut remarks: Vec<String> = runner.remarks.iter().cloned().collect();
    remarks.extend(gather::caveats(investigation));
    if conclusion.was_cut_short && is_spent {
        let seconds = budget.as_secs_f64();
        remarks.push(format!("The budget of {seconds} s ran out first; --budget SECONDS gives it more."));
    }
    if let Some(recipe) = &diagnosis.recipe {
        runner.say("Trying out a command that shows the failure");
        let deadline = deadline.max(Instant::now() + LEAST_TIME_FOR_THE_COMMAND);
        let command = command::find(recipe, investigation, &runner, deadline)?;
        diagnosis.command = Some(command.unwrap_or_else(|| investigation.suggest(analysis, "repro")));
    }
    runner.clear_progress();
    save(analysis, investigation, &diagnosis);

    Ok(DiagnosisReport {
        diagnosis,
        test: investigation.test.clone(),
        runs: runner.runs(),
        seconds: runner.seconds(),
        remarks,
        suite: runner.tests.into_values().collect(),
    })
}

/// Archives the diagnosis. One with no recipe, as after a fix, does not replace one that has a recipe, which
/// `verify` needs.
fn save(analysis: &FlakyAnalysis, investigation: &Investigation, diagnosis: &Diagnosis) {
    if diagnosis.recipe.is_none() && investigation.recipe().is_some() {
        return;
    }
    if let Err(failure) = create_archive(&analysis.location.folder)
        .and_then(|archive| Ok(archive.save_diagnosis(investigation.number, diagnosis)?))
    {
        tell(format_args!("warning: the diagnosis is not archived: {}", failure.message));
    }
}
