//! `qa flaky`: the flaky tests in the archive, the most urgent first.

mod diagnose;
mod entry;
mod issue;
mod list;
mod profile;
pub(crate) mod quarantine;
pub(crate) mod report;
mod repro;
mod show;
mod study;
mod subject;
mod verify;
mod window;

use std::path::Path;

use qa_archive::Archive;
use qa_flaky::{Finding, Findings, History};

use self::window::Window;
use super::view::Format;
use crate::exit::{Exit, Failure, Outcome};

/// Find the flaky tests in the archive, and rank what to debug first
///
/// A test is flaky if it both passed and failed on the same code, with the same suite label and
/// environment. Tests that simply fail are listed apart, as broken.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky                      The last 7 days
  qa flaky show 1               Everything known about the most urgent one
  qa flaky diagnose 1           Find out why it fails
  qa flaky --days-back 30       A longer look
  qa flaky --check              Fail a build if any test is flaky
  qa flaky --format markdown    For a pull request or a job summary")]
pub(crate) struct Flaky {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    window: Window,
    /// Exit with 1 if any test is flaky
    #[arg(long)]
    pub(super) check: bool,
    /// List at most N flaky and N broken tests [default: 20 as text, else all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// How to print the result
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// A run's setting, which `verify` honours. Being global, it is read from qa.toml too.
    #[arg(long, global = true, hide = true)]
    serial: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    Show(show::Show),
    Repro(repro::Repro),
    Diagnose(diagnose::Diagnose),
    Verify(verify::Verify),
    Quarantine(quarantine::Quarantine),
    Issue(issue::Issue),
}

impl Flaky {
    pub(super) fn execute(self, folder: &Path) -> Outcome {
        let survey = Survey::take(folder, self.window);
        if let Some(Action::Repro(command)) = self.action {
            return command.execute(survey, self.format);
        }
        let survey = survey?;
        match self.action {
            Some(Action::Show(show)) => show.print(&survey, self.format)?,
            Some(Action::Diagnose(command)) => return command.execute(&survey, self.format),
            Some(Action::Verify(command)) => return command.execute(&survey, self.format, self.serial),
            Some(Action::Quarantine(command)) => return command.execute(&survey, self.format),
            Some(Action::Issue(command)) => return command.execute(&survey, self.format),
            Some(Action::Repro(_)) | None => list::print(&survey, self.format, self.limit)?,
        }
        Ok(if self.check && !survey.findings.flaky.is_empty() { Exit::RED } else { Exit::GREEN })
    }
}

/// The archive's runs within a window, and what was found in them.
struct Survey<'a> {
    folder: &'a Path,
    archive: Archive,
    window: Window,
    history: History,
    findings: Findings,
}

impl<'a> Survey<'a> {
    fn take(folder: &'a Path, window: Window) -> Result<Self, Failure> {
        let archive = super::open(folder)?;
        let history = archive.history(&window.selection())?;
        let findings = qa_flaky::detect(&history);
        Ok(Self { folder, archive, window, history, findings })
    }

    /// The broken tests' ranks follow those of the flaky ones.
    fn ranked(&self) -> impl Iterator<Item = (u32, &Finding)> {
        (1..).zip(self.findings.flaky.iter().chain(&self.findings.broken))
    }

    /// A `qa flaky` command that looks at the same runs.
    fn suggest(&self, words: &str) -> String {
        super::suggest(self.folder, &format!("{words}{}", self.window.flags()))
    }
}
