//! `qa timings`: how long each test file takes, for `--shard` to balance by.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use qa_archive::{Archive, Described};
use qa_tapj::Kind;

use super::nothing_archived;
use super::view::{self, count};
use crate::exit::{self, Exit, Failure, Outcome};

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
    pub(super) fn execute(self, folder: &Path) -> Outcome {
        let timings = by_file(&super::open(folder)?)?;
        if timings.is_empty() {
            exit::tell(format_args!("warning: there are no timings. {}", nothing_archived(folder)));
        }
        let Some(path) = self.output.filter(|path| path != Path::new("-")) else {
            return view::print_json(&timings).map(|()| Exit::GREEN);
        };
        let write = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&path, serde_json::to_string_pretty(&timings)? + "\n")
        };
        write().map_err(|error| Failure::unable(format!("cannot write {}: {error}", path.display())))?;
        exit::tell(format_args!(
            "wrote the timings of {} to {}",
            count(timings.len(), "file"),
            path.display()
        ));
        Ok(Exit::GREEN)
    }
}

fn by_file(archive: &Archive) -> Result<BTreeMap<String, f64>, Failure> {
    let mut tests = Vec::new();
    for (key, seconds) in archive.durations()? {
        tests.extend(archive.number(&key)?.map(|number| (number, seconds)));
    }
    tests.sort_by_key(|(number, _)| number.0);
    // A reworded test has a new key but its old id, and takes its predecessor's place.
    let mut latest = HashMap::new();
    for (number, seconds) in tests {
        let test = archive.describe(number)?;
        if let Some(file) = home(&test) {
            latest.insert((file.to_owned(), test.id), (seconds * 1e6) as u64);
        }
    }
    let mut files: BTreeMap<String, u64> = BTreeMap::new();
    latest.into_iter().for_each(|((file, _), microseconds)| *files.entry(file).or_default() += microseconds);
    Ok(files
        .into_iter()
        .map(|(file, microseconds)| (file, microseconds.div_ceil(1000) as f64 / 1e3))
        .collect())
}

/// A shared example is defined elsewhere, but its id names the file that runs it.
fn home(test: &Described) -> Option<&str> {
    let scoped = test.id.as_str().strip_suffix(']').and_then(|id| id.rsplit_once('['));
    let file = scoped.map(|(file, _)| file).filter(|file| file.ends_with(".rb")).or(test.file.as_deref());
    file.filter(|_| test.kind == Kind::Test).map(|file| file.trim_start_matches("./"))
}
