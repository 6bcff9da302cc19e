//! Opening the archive, and recording a live run in it. No trouble with the archive ever stops the tests.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use nix::sys::signal::{SigSet, Signal};
use qa_archive::{Archive, Problem, Recorder};
use qa_command::{Failure, prepare_folder, tell};
use qa_tapj::{Event, Sink, TestKey};

/// Returns a sink that archives a run. The sink never fails: on an error it warns once, and records no more.
pub fn archive_recorder(archive: &Path) -> Box<dyn Sink> {
    Box::new(BestEffortSink(Recorder::new(archive, prepare)))
}

/// Returns how many seconds each test has lately taken, as far as the archive can say.
pub fn recent_durations(archive: &Path) -> HashMap<TestKey, f64> {
    Archive::open_without_waiting(archive).and_then(|archive| archive.durations()).unwrap_or_default()
}

/// Readies the calling thread to write an archive in that folder.
pub(crate) fn prepare(folder: &Path) -> io::Result<()> {
    // Past `ulimit -f`, a write then fails instead of killing qa.
    SigSet::from(Signal::SIGXFSZ).thread_block()?;
    prepare_folder(folder)
}

struct BestEffortSink(Recorder);

impl Sink for BestEffortSink {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.0.record(event).or_else(warn)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.0.tick().or_else(warn)
    }
}

fn warn(error: io::Error) -> io::Result<()> {
    tell(format_args!("warning: this run is not fully archived: {error}"));
    Ok(())
}

/// Opens the archive for reading. An archive that does not exist yet reads as an empty one.
pub fn open_archive(folder: &Path) -> Result<Archive, Failure> {
    Ok(match Archive::open(folder) {
        Err(qa_archive::Error { problem: Problem::Missing, path }) => Archive::empty(&path)?,
        other => other?,
    })
}

/// Opens the archive for writing, and makes it if need be.
pub fn create_archive(folder: &Path) -> Result<Archive, Failure> {
    prepare(folder).map_err(|error| Problem::from(error).at(folder))?;
    Ok(Archive::create(folder)?)
}
