//! `qa flaky diagnose`: names the cause of a failure.

use std::num::NonZeroU32;

use qa_command::{Exit, Outcome};
use qa_diagnose::{DiagnosisReport, Investigation, diagnose};
use qa_flaky::Cause;
use qa_history::FlakyAnalysis;
use qa_report::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, count, duration_in_minutes, location};

use super::choice::FailureChoice;
use super::evidence::{chart, heading, remarks};
use crate::output::{Format, Print, print_json};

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
pub(crate) struct Diagnose {
    #[command(flatten)]
    choice: FailureChoice,
    /// Give up once it has passed alone this many times [default: from its recorded rate, and at least 250]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
}

impl Diagnose {
    pub(crate) fn execute(self, analysis: &FlakyAnalysis, format: Format) -> Outcome {
        let mut investigation = self.choice.investigate(analysis, format)?;
        let report = diagnose(analysis, &mut investigation, self.runs)?;

        match format {
            Format::Json => print_json(&report)?,
            _ => page(&report, &investigation, analysis).print()?,
        }
        Ok(Exit::GREEN)
    }
}

fn page(report: &DiagnosisReport, investigation: &Investigation, analysis: &FlakyAnalysis) -> Page {
    let (mut page, diagnosis) = (Page::new(), &report.diagnosis);
    let colour = match diagnosis.cause {
        Cause::Broken => RED,
        Cause::Inconclusive | Cause::NotReproduced => CYAN,
        _ => YELLOW,
    };
    heading(&mut page, colour, &diagnosis.cause.to_string(), &report.test);
    page.paragraph(2, PLAIN, &diagnosis.summary);

    section(&mut page, "Failure", String::new());
    let source = investigation.mode.source.as_ref().unwrap_or(&investigation.mode.message);
    page.line([(RED, format!("  {}", investigation.mode.class)), (PLAIN, format!("  {source}"))]);
    if !diagnosis.culprits.is_empty() {
        section(&mut page, if diagnosis.culprits.len() == 1 { "Culprit" } else { "Culprits" }, String::new());
    }
    for culprit in &diagnosis.culprits {
        let test = report.suite.iter().find(|test| test.id.as_str() == culprit);
        page.long_line([(YELLOW.bold(), format!("  {}", test.map_or(culprit, |test| &test.name)))]);
        if let Some(test) = test {
            page.paragraph(
                2,
                DIM,
                &format!("{culprit} · {}", location(Some(&test.file), test.line).unwrap_or_default()),
            );
        }
    }
    section(
        &mut page,
        "Evidence",
        format!(
            " · how often it failed, from {} in {}",
            count(report.runs, "run"),
            duration_in_minutes(report.seconds)
        ),
    );
    chart(&mut page, &diagnosis.evidence);
    remarks(&mut page, &report.remarks);

    section(&mut page, if diagnosis.recipe.is_some() { "Cure" } else { "Next" }, String::new());
    let (advice, setting) = diagnosis.cure.split_once("\n\n").unzip();
    page.paragraph(2, PLAIN, advice.unwrap_or(&diagnosis.cure));
    if let Some(setting) = setting {
        page.long_line([(CYAN, format!("    {setting}"))]);
    }
    if let Some(command) = &diagnosis.command {
        page.next("See it fail:", command.clone());
        page.next("Once it is fixed, prove it:", investigation.suggest(analysis, "verify"));
    } else if !investigation.is_imported() {
        let replay = format!(
            "replay {} --test {}",
            investigation.records[0].run.number,
            investigation.test.argument()
        );
        page.next("Replay the process in which it failed:", analysis.location.suggest(&replay));
    }
    page
}

fn section(page: &mut Page, title: &str, aside: String) {
    page.gap();
    page.line([(BOLD, title.to_owned()), (DIM, aside)]);
}
