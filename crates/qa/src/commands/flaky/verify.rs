//! `qa flaky verify`: runs a test as it used to fail, often enough to trust a fix.

use std::num::NonZeroU32;

use qa_command::{Exit, Outcome};
use qa_diagnose::{FixStatus, VerifyReport, verify};
use qa_history::FlakyAnalysis;
use qa_report::{DIM, GREEN, PLAIN, Page, RED, YELLOW};

use super::choice::FailureChoice;
use super::evidence::{chart, heading, print_failure};
use crate::output::{Format, Print, print_json};

/// Prove a fix: run a test as it used to fail, often enough for 99% confidence
///
/// It exits with 0 if the fix holds, 1 if the test still fails, and 125 if that is not proven either way.
/// Run `qa flaky diagnose` before the fix, so that this knows what used to fail.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky verify 1
  qa flaky verify 'spec/cart_spec.rb[1:2]' --runs 500")]
pub(crate) struct Verify {
    #[command(flatten)]
    choice: FailureChoice,
    /// Run it this many times in each setup [default: as many as give 99% confidence]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
}

impl Verify {
    pub(crate) fn execute(self, analysis: &FlakyAnalysis, format: Format, serial: Vec<String>) -> Outcome {
        let mut investigation = self.choice.investigate(analysis, format)?;
        investigation.config.execution.serial = serial;
        let report = verify(&investigation, self.runs)?;
        if format == Format::Json {
            print_json(&report)?;
        } else {
            print_failure(report.result.as_ref());
            page(&report, investigation.suggest(analysis, "diagnose")).print()?;
        }
        Ok(match report.verdict {
            FixStatus::Fixed => Exit::GREEN,
            FixStatus::NotFixed => Exit::RED,
            FixStatus::Unproven => Exit::CANNOT_TELL,
        })
    }
}

fn page(report: &VerifyReport, diagnose: String) -> Page {
    let mut page = Page::new();
    let (colour, verdict) = match report.verdict {
        FixStatus::Fixed => (GREEN, "fixed"),
        FixStatus::NotFixed => (RED, "not fixed"),
        FixStatus::Unproven => (YELLOW, "unproven"),
    };
    heading(&mut page, colour, verdict, report.test);
    page.paragraph(2, PLAIN, &report.summary);
    page.gap();
    chart(&mut page, &report.evidence);
    for remark in &report.remarks {
        page.gap();
        page.paragraph(2, DIM, remark);
    }
    if report.verdict == FixStatus::NotFixed {
        page.next("Find out why:", diagnose);
    }
    page
}
