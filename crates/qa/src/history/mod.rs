//! The commands that read and maintain the archive.

pub(crate) mod coverage;
mod export;
pub(crate) mod flaky;
mod import;
mod progress;
mod prune;
mod record;
mod recording;
mod replay;
mod rerun;
mod runs;
mod score;
mod timings;
pub(crate) mod view;

use std::path::Path;

pub(crate) use flaky::quarantine;
pub(crate) use progress::Progress;
use qa_archive::{Archive, Described, Problem};
use qa_tapj::{Kind, TestId, TestKey};
pub(crate) use recording::{durations, recorder};
use serde::Serialize;

use crate::exit::{Failure, Outcome};
use crate::home;
use crate::s3::{self, Need};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Flaky(flaky::Flaky),
    Score(score::Score),
    Report(flaky::report::Report),
    Covers(coverage::Covers),
    Untested(coverage::Untested),
    Runs(runs::Runs),
    Replay(replay::Replay),
    Export(export::Export),
    Import(import::Import),
    Prune(prune::Prune),
    Timings(timings::Timings),
}

impl Command {
    pub(crate) fn need(&self) -> Need {
        match self {
            Self::Flaky(command) if command.check => Need::WholeHistory,
            Self::Import(_) => Need::Delivery,
            Self::Prune(_) => Need::Nothing,
            _ => Need::History,
        }
    }

    pub(crate) fn execute(self, archive: &Path) -> Outcome {
        match self {
            Self::Flaky(command) => command.execute(archive),
            Self::Score(command) => command.execute(archive),
            Self::Report(command) => command.execute(archive),
            Self::Covers(command) => command.execute(archive),
            Self::Untested(command) => command.execute(archive),
            Self::Runs(command) => command.execute(archive),
            Self::Replay(command) => command.execute(archive),
            Self::Export(command) => command.execute(archive),
            Self::Import(command) => command.execute(archive),
            Self::Prune(command) => command.execute(archive),
            Self::Timings(command) => command.execute(archive),
        }
    }
}

impl From<qa_archive::Error> for Failure {
    fn from(error: qa_archive::Error) -> Self {
        Self::unable(error)
    }
}

/// An archive that does not exist yet reads as an empty one.
pub(crate) fn open(folder: &Path) -> Result<Archive, Failure> {
    Ok(match Archive::open(folder) {
        Err(qa_archive::Error { problem: Problem::Missing, path }) => Archive::empty(&path)?,
        other => other?,
    })
}

/// Opens the archive for writing, and makes it if need be.
pub(crate) fn create(folder: &Path) -> Result<Archive, Failure> {
    recording::prepare(folder).map_err(|error| Problem::from(error).at(folder))?;
    Ok(Archive::create(folder)?)
}

/// A command for the user to type, which reads the same archive.
fn suggest(folder: &Path, words: &str) -> String {
    if std::path::absolute(folder).ok() == std::path::absolute(home::HOME).ok() {
        return format!("qa {words}");
    }
    format!("qa {words} --archive={}", quote(&name(folder)))
}

/// What the user calls the archive in this folder.
fn name(folder: &Path) -> String {
    s3::address().map_or_else(|| folder.display().to_string(), ToString::to_string)
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

fn nothing_archived(folder: &Path) -> String {
    format!(
        "No runs are archived in {} yet. Run your tests with qa, or bring in old reports with `qa import`.",
        name(folder)
    )
}

/// How every JSON report names a test.
#[derive(Serialize)]
struct Named {
    id: TestId,
    key: TestKey,
    kind: Kind,
    name: String,
    groups: Vec<String>,
    label: String,
    file: Option<String>,
    line: Option<u32>,
}

impl From<Described> for Named {
    fn from(Described { key, id, kind, name, groups, label, file, line }: Described) -> Self {
        Self { id, key, kind, name, groups, label, file, line }
    }
}

impl Named {
    fn title(&self) -> String {
        let name = if self.name.is_empty() { self.id.as_str() } else { &self.name };
        match self.kind {
            Kind::Test => name.to_owned(),
            Kind::Load => format!("{} did not load", self.file.as_deref().unwrap_or(name)),
            Kind::Hook => format!("Outside any test: {name}"),
        }
    }

    fn location(&self) -> Option<String> {
        view::location(self.file.as_deref(), self.line)
    }
}
