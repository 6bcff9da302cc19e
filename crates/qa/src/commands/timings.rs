//! `qa timings`: how long each test file takes, for `--shard` to balance by.

use std::io::Write;
use std::path::{Path, PathBuf};

use qa_command::{Exit, Outcome, tell, unwritable};
use qa_history::{ArchiveLocation, open_archive, timings_by_file};
use qa_report::count;

use crate::output::print_json;
use crate::overwrite::{OutputFile, OutputKind, OutputPaths};

/// Write how long each test file takes, by the archive, for balancing shards
///
/// The result is JSON, from path to seconds. Give every node the same file.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa timings -o qa-timings.json
  qa rspec --shard 2/4 --timings qa-timings.json")]
pub(crate) struct Timings {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// JSON is the only format
    #[arg(long, value_parser = ["json"], ignore_case = true, hide = true)]
    format: Option<String>,
}

impl Timings {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let timings = timings_by_file(&open_archive(&location.folder)?)?;
        if timings.is_empty() {
            tell(format_args!("warning: there are no timings. {}", location.nothing_archived()));
        }
        let Some(path) = self.output.filter(|path| path != Path::new("-")) else {
            return print_json(&timings).map(|()| Exit::GREEN);
        };
        OutputPaths::new(Some(&location.folder)).add(&path, OutputKind::Timings)?;
        let mut file = OutputFile::check(&path)?;
        let mut write = || writeln!(file, "{}", serde_json::to_string_pretty(&timings)?);
        write().map_err(|error| unwritable(&path, &error))?;
        tell(format_args!("wrote the timings of {} to {}", count(timings.len(), "file"), path.display()));
        Ok(Exit::GREEN)
    }
}
