//! What a live run needs of the archive. No trouble with the archive ever stops the tests.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use nix::sys::signal::{SigSet, Signal};
use qa_archive::{Archive, Recorder};
use qa_tapj::{Event, Sink, TestKey};

use crate::{exit, home};

/// Archives a run. It never returns an error: it warns once, and records no more.
pub(crate) fn recorder(archive: &Path) -> Box<dyn Sink> {
    Box::new(Forgiving(Recorder::new(archive, prepare)))
}

/// How many seconds each test has lately taken, as far as the archive can say.
pub(crate) fn durations(archive: &Path) -> HashMap<TestKey, f64> {
    Archive::glance(archive).and_then(|archive| archive.durations()).unwrap_or_default()
}

/// Readies the calling thread to write an archive in that folder.
pub(super) fn prepare(folder: &Path) -> io::Result<()> {
    // Past `ulimit -f`, a write then fails instead of killing qa.
    SigSet::from(Signal::SIGXFSZ).thread_block()?;
    home::prepare(folder)
}

struct Forgiving(Recorder);

impl Sink for Forgiving {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.0.record(event).or_else(warn)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.0.tick().or_else(warn)
    }
}

fn warn(error: io::Error) -> io::Result<()> {
    exit::tell(format_args!("warning: this run is not fully archived: {error}"));
    Ok(())
}
