//! Where the archive is, and how commands name it and its runs.

use std::path::PathBuf;

use itertools::Itertools;
use qa_archive::{Archive, Run};
use qa_command::{Failure, HOME, quote};
use qa_flaky::RunNumber;
use qa_s3::Address;

/// The fewest digits that can be the start of a run's id. A shorter number is only a run's number, so that a
/// pruned run is not mistaken for another.
pub(crate) const SHORTEST_NUMERIC_ID: usize = 6;

/// The archive that a command works on.
#[derive(Clone)]
pub struct ArchiveLocation {
    pub folder: PathBuf,
    /// The bucket that `folder` is a cache of, if the archive is in S3.
    pub address: Option<Address>,
}

impl ArchiveLocation {
    /// Returns the name that the user knows the archive by.
    pub fn name(&self) -> String {
        self.address.as_ref().map_or_else(|| self.folder.display().to_string(), ToString::to_string)
    }

    /// Returns a command for the user to type, which reads the same archive.
    pub fn suggest(&self, words: &str) -> String {
        if self.is_default() {
            format!("qa {words}")
        } else {
            format!("qa {words} --archive={}", quote(&self.name()))
        }
    }

    /// Whether a command finds this archive with no flag.
    pub fn is_default(&self) -> bool {
        std::path::absolute(&self.folder).ok() == std::path::absolute(HOME).ok()
    }

    /// Returns the message for an archive that has no runs.
    pub fn nothing_archived(&self) -> String {
        format!(
            "No runs are archived in {} yet. Run your tests with qa, or bring in old reports with `qa import`.",
            self.name()
        )
    }

    /// Finds a run by its number, by the start of its id, or as `last`.
    pub fn find_run(&self, archive: &Archive, name: &str) -> Result<Run, Failure> {
        let Some(last) = archive.runs(None, 1)?.pop() else {
            return Err(Failure::usage(self.nothing_archived()));
        };
        let number = name.parse().ok().filter(|_| !name.starts_with('0')).map(RunNumber);
        let mut matches = match number.map(|number| archive.run(number)).transpose()? {
            _ if name.eq_ignore_ascii_case("last") => vec![last],
            Some(Some(numbered)) => vec![numbered],
            Some(None) if name.len() < SHORTEST_NUMERIC_ID => Vec::new(),
            _ if name.is_empty() => Vec::new(),
            _ => archive.runs_by_id(name)?,
        };
        // An id in full wins over those that merely begin with it.
        if let Some(exact) = matches.iter().position(|run| run.suite.run.as_str() == name) {
            return Ok(matches.swap_remove(exact));
        }
        match matches.len() {
            1 => Ok(matches.remove(0)),
            2.. => Err(Failure::usage(format!(
                "several runs' ids begin with {name:?}; give a number: {}",
                matches.iter().map(|run| run.number).join(", ")
            ))),
            0 => Err(Failure::usage(format!(
                "the archive has no run {name:?}; `{}` lists them",
                self.suggest("runs")
            ))),
        }
    }
}
