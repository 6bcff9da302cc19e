//! The commands that lead from a failing test to its fix, for the page and for an issue.

use qa_flaky::{Diagnosis, Finding, Verdict};
use qa_tapj::Kind;

use crate::history::flaky::Survey;
use crate::history::{Named, quote};

pub(in crate::history::flaky) struct Steps<'a> {
    pub(in crate::history::flaky) test: &'a Named,
    pub(in crate::history::flaky) framework: Option<&'a str>,
    pub(in crate::history::flaky) finding: Option<&'a Finding>,
    pub(in crate::history::flaky) diagnosis: Option<&'a Diagnosis>,
}

impl Steps<'_> {
    /// What each is for, and the command. Those that read the archive name the test by its key, which lasts.
    pub(in crate::history::flaky) fn commands(&self, survey: &Survey) -> Vec<(&'static str, String)> {
        let Named { id, key, kind, file, .. } = self.test;
        let Some(words) = qa_html::rerun_words(self.framework, *kind, id.as_str(), file.as_deref()) else {
            return Vec::new();
        };
        let flake = self.finding.filter(|finding| finding.verdict == Verdict::Flaky);
        let about = |action| survey.suggest(&format!("flaky {action} {}", quote(key.as_str())));
        let known = self.diagnosis.and_then(|diagnosis| diagnosis.command.clone());
        let mut commands = match (known, flake.and_then(|flake| flake.rate.runs_to_reproduce())) {
            (Some(command), _) => vec![("Reproduce it", command)],
            (None, Some(runs)) if *kind == Kind::Test => {
                vec![
                    ("Reproduce it", about("repro")),
                    ("Repeat it alone", format!("qa {words} --runs {runs}")),
                ]
            }
            (None, _) => vec![("Rerun it", format!("qa {words}"))],
        };
        if *kind == Kind::Test {
            commands.extend(self.diagnosis.is_none().then(|| ("Find the cause", about("diagnose"))));
            commands.extend(flake.map(|_| ("Prove a fix", about("verify"))));
        }
        commands
    }
}
