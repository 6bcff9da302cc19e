//! The flaky and broken tests in a window of the archive's runs.

use qa_archive::Archive;
use qa_command::Failure;
use qa_flaky::{Finding, Findings, History};
use qa_report::count;

use crate::archive::open_archive;
use crate::location::ArchiveLocation;
use crate::window::Window;

/// The archive's runs within a window, and the flaky and broken tests found in them.
pub struct FlakyAnalysis<'a> {
    pub location: &'a ArchiveLocation,
    pub archive: Archive,
    pub window: Window,
    pub history: History,
    pub findings: Findings,
}

impl<'a> FlakyAnalysis<'a> {
    pub fn new(location: &'a ArchiveLocation, window: Window) -> Result<Self, Failure> {
        let archive = open_archive(&location.folder)?;
        let history = archive.history(&window.selection())?;
        let findings = qa_flaky::detect(&history);
        Ok(Self { location, archive, window, history, findings })
    }

    /// Returns each finding with its rank. The broken tests' ranks follow those of the flaky ones.
    pub fn ranked(&self) -> impl Iterator<Item = (u32, &Finding)> {
        (1..).zip(self.findings.flaky.iter().chain(&self.findings.broken))
    }

    /// Returns a `qa flaky` command that looks at the same runs.
    pub fn suggest(&self, words: &str) -> String {
        self.location.suggest(&format!("{words}{}", self.window.flags()))
    }

    /// Returns the caveats on the findings, most important first.
    pub fn remarks(&self) -> Result<Vec<String>, Failure> {
        let runs = &self.history.runs;
        let of_runs =
            |number: usize, fact: &str| (number > 0).then(|| format!("{} {fact}", count(number, "run")));
        let experiments =
            (self.archive.count(&self.window.selection())?.0 as usize).saturating_sub(runs.len());
        let evidence = if self.archive.count(&Default::default())?.0 == 0 {
            Some(format!("There is no evidence yet. {}", self.location.nothing_archived()))
        } else if runs.is_empty() && experiments == 0 {
            Some(format!("There is no evidence: no runs are from {}.", self.window.describe()))
        } else {
            (!self.findings.has_evidence).then(|| {
            "There is no evidence yet: no test has run twice on the same code, so none could show itself flaky. \
             Run the suite again without changing it, or use --retries 2 in CI."
                .to_owned()
        })
        };
        let remarks = [
            evidence,
            of_runs(
                runs.iter().filter(|run| run.coderef.is_none()).count(),
                "without a coderef cannot be compared with others; `qa score` counts them.",
            ),
            of_runs(
                runs.iter().filter(|run| run.code_changed).count(),
                "left out, as the code changed meanwhile.",
            ),
            of_runs(experiments, "left out, as a replay or an imposed condition is no evidence."),
            self.window.older_runs(&self.archive)?,
        ];
        Ok(remarks.into_iter().flatten().collect())
    }
}
