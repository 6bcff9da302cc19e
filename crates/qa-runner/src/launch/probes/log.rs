//! Reads the records that test processes append to a file, as they come.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use qa_tapj::WorkerId;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::results::Ledger;

/// The part of a probe that runs in qa, and turns what the test processes logged into events.
pub(super) trait Collector {
    /// Emits what has come so far. It is called at each tick, once the suite has started.
    fn collect(&mut self, ledger: &mut Ledger<'_>);

    /// Emits the rest, when every process has ended.
    fn finish(&mut self, ledger: &mut Ledger<'_>) {
        self.collect(ledger);
    }
}

/// The test that a record names by its index.
pub(super) fn test_index(text: &str, ledger: &Ledger<'_>) -> Option<usize> {
    text.parse().ok().filter(|test| *test < ledger.catalog.len())
}

pub(super) type Pid = i32;
/// Microseconds on the monotonic clock.
pub(super) type Time = u64;
/// 0 is the main thread.
pub(super) type ThreadId = u64;

/// Each begins with the process that wrote it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    /// The text is a file for `Load`, an index for `Test`, a name for `Hooks`, and a status after a test.
    Stage(Pid, Time, Option<WorkerId>, Stage, String),
    /// The second process has ended.
    Gone(serde::de::IgnoredAny, Time, Pid),
    /// Microseconds of CPU time, and a stack.
    Sample(Pid, u64, Vec<String>),
    /// A slice's id, category, name and detail.
    Began(Pid, Time, ThreadId, u64, String, String, Option<String>),
    /// A slice's id, and whether it is worth showing.
    Ended(Pid, Time, ThreadId, u64, bool),
    /// A garbage collection of so many microseconds has just ended.
    Collected(Pid, Time, ThreadId, u64, String),
    /// The running test had no label until now.
    Labelled(Pid, String),
    /// A watched parameter had an argument in this slot.
    Passed(serde::de::IgnoredAny, usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Boot,
    Load,
    Hooks,
    Test,
    /// Busy with nothing that has a name.
    Between,
    /// Waiting for qa or for a child.
    Idle,
}

pub(super) struct ProbeLog {
    file: BufReader<File>,
    /// A record that is still being written.
    line: Vec<u8>,
}

impl ProbeLog {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        File::create(path)?;
        Ok(Self { file: BufReader::new(File::open(path)?), line: Vec::new() })
    }

    /// The next record, if there is one yet. One that a full disk cut short is passed over.
    pub(super) fn read<R: DeserializeOwned>(&mut self) -> Option<R> {
        loop {
            self.file.read_until(b'\n', &mut self.line).ok()?;
            self.line.last().filter(|last| **last == b'\n')?;
            let record = serde_json::from_slice(&self.line).ok();
            self.line.clear();
            if record.is_some() {
                return record;
            }
        }
    }
}
