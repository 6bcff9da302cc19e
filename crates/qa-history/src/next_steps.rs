//! The commands that lead from a failing test to its fix, for the page and for an issue.

use qa_command::quote;
use qa_flaky::{Classification, Diagnosis, Finding};
use qa_suite::ArchivedRerun;
use qa_tapj::Kind;

use crate::analysis::FlakyAnalysis;
use crate::test_info::TestInfo;

pub(crate) struct NextSteps<'a> {
    pub(crate) test: &'a TestInfo,
    /// How to rerun the tests of a run in which it failed.
    pub(crate) rerun: Option<ArchivedRerun>,
    pub(crate) finding: Option<&'a Finding>,
    pub(crate) diagnosis: Option<&'a Diagnosis>,
}

impl NextSteps<'_> {
    /// Returns each command with its purpose. Commands that read the archive name the test by its key, which
    /// outlasts its id.
    pub(crate) fn commands(&self, analysis: &FlakyAnalysis) -> Vec<(&'static str, String)> {
        let TestInfo { id, key, kind, file, .. } = self.test;
        let rerun = |flags: &[String]| self.rerun.as_ref()?.line(*kind, id.as_str(), file.as_deref(), flags);
        let Some(once) = rerun(&[]) else {
            return Vec::new();
        };
        let flake = self.finding.filter(|finding| finding.verdict == Classification::Flaky);
        let about = |action| analysis.suggest(&format!("flaky {action} {}", quote(key.as_str())));
        let known = self.diagnosis.and_then(|diagnosis| diagnosis.command.clone());
        let mut commands = match (known, flake.and_then(|flake| flake.rate.runs_to_reproduce())) {
            (Some(command), _) => vec![("Reproduce it", command)],
            (None, Some(runs)) if *kind == Kind::Test => {
                vec![
                    ("Reproduce it", about("repro")),
                    ("Repeat it alone", rerun(&["--runs".to_owned(), runs.to_string()]).unwrap_or(once)),
                ]
            }
            (None, _) => vec![("Rerun it", once)],
        };
        if *kind == Kind::Test {
            commands.extend(self.diagnosis.is_none().then(|| ("Find the cause", about("diagnose"))));
            commands.extend(flake.map(|_| ("Prove a fix", about("verify"))));
        }
        commands
    }
}
