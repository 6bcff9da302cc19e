//! `qa export`: one archived run as TAP-J.

use std::io;
use std::path::Path;

use qa_archive::{Archive, Run};
use qa_flaky::RunNumber;
use qa_tapj::{Sink, Writer};

use super::{nothing_archived, suggest};
use crate::exit::{self, Exit, Failure, Outcome};

/// A shorter number is never taken for the start of an id, so that a pruned run is not mistaken for another.
const SHORTEST_NUMERIC_ID: usize = 6;

/// Write one archived run to standard output as TAP-J
///
/// It has everything that the run reported, except the output of tests that passed. `qa import` reads it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa export last > run.tapj
  qa export 42 | jq 'select(.status == \"fail\") | .label'")]
pub(crate) struct Export {
    /// A number from `qa runs`, the start of a run's id, or `last`
    run: String,
}

impl Export {
    pub(super) fn execute(self, folder: &Path) -> Outcome {
        let archive = super::open(folder)?;
        let run = find(&archive, folder, self.run.trim())?;
        let events = archive.export(run.number)?;
        // Not through `exit::print`, which would drop control characters that are data here.
        let mut writer = Writer::new(io::stdout().lock());
        match events.iter().try_for_each(|event| writer.record(event)).and_then(|()| writer.tick()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(Failure::unable(format!("could not write to standard output: {error}")));
            }
            _ if run.cut => {
                exit::tell(format_args!("run {} was cut short, so it has no final line", run.number))
            }
            _ => {}
        }
        Ok(Exit::GREEN)
    }
}

pub(super) fn find(archive: &Archive, folder: &Path, name: &str) -> Result<Run, Failure> {
    let Some(last) = archive.runs(None, 1)?.pop() else {
        return Err(Failure::usage(nothing_archived(folder)));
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
    let numbers: Vec<_> = matches.iter().map(|run| run.number.to_string()).collect();
    match matches.pop() {
        Some(only) if matches.is_empty() => Ok(only),
        Some(_) => Err(Failure::usage(format!(
            "several runs' ids begin with {name:?}; give a number: {}",
            numbers.join(", ")
        ))),
        None => Err(Failure::usage(format!(
            "the archive has no run {name:?}; `{}` lists them",
            suggest(folder, "runs")
        ))),
    }
}
