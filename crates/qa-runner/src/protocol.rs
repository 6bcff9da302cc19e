//! What qa and its test processes say to each other. Nothing in it is particular to one language.
//!
//! Messages are JSON lines. Commands are tab-separated fields, which need no parser at the other end.
//! Tests are known by their index in the order in which they were listed, and times are microseconds on
//! the monotonic clock.

use std::fmt::{Display, Write};

use indexmap::IndexMap;
use qa_tapj::{NoteKind, Relation, Status};
use serde::Deserialize;

use crate::standby::Told;
use crate::survey::Survey;

/// Those marked † come after a marker on both output streams, and own the output before it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    /// The framework is up, and has found `files` if that is its job.
    Booted {
        files: Option<Vec<String>>,
    },
    /// A boot that may be kept waits before this file of the project, or else before the test files.
    StoppedAt {
        file: Option<String>,
        inputs: Vec<Told>,
    },
    /// It has left a copy of itself there.
    Kept {
        inputs: Vec<Told>,
    },
    Unkeepable {
        reason: String,
    },
    /// With no file, loading is over and listing begins.
    Loading {
        file: Option<String>,
    },
    /// †
    LoadFailed {
        file: String,
        failure: Vec<Raised>,
    },
    Tests(Box<Listing>),
    /// †
    Loaded(Box<Survey>),
    /// † The loader has done what must come once before all workers.
    Prepared {},
    /// † The run cannot begin.
    Refused {
        message: String,
        usage: bool,
    },
    /// The loader has forked the worker that it was asked for longest ago.
    Spawned {
        pid: i32,
    },
    /// A new worker's or child's first word.
    Forked {
        pid: i32,
    },
    Reaped {
        pid: i32,
        code: Option<i32>,
        signal: Option<i32>,
    },
    /// † The suite hooks have run.
    Ready {
        fork_hazard: Option<String>,
    },
    /// The hooks of the group with this first and last test are about to run.
    Entered(usize, usize),
    Started(usize, u64),
    /// † The short form of `Finished`.
    Passed(u64),
    /// †
    Finished {
        time: u64,
        status: Status,
        failure: Vec<Raised>,
        label: Option<String>,
    },
    /// † An attempt failed, and the suite itself is about to make another.
    Retried {
        time: u64,
        status: Status,
        failure: Vec<Raised>,
    },
    /// † An exception outside any test ended the unit.
    Escaped {
        failure: Vec<Raised>,
    },
    /// †
    HookFailed {
        label: String,
        failure: Vec<Raised>,
    },
    /// The framework does not run these tests, because a hook failed.
    PassedOver {
        tests: Vec<usize>,
    },
    /// The framework will run no more tests in this worker, nor in one like it.
    GaveUp {},
    /// † The unit is over.
    Done {},
    /// A child's last word before its exit hooks.
    Learned {
        warmup: Vec<String>,
        /// Mostly spent copying the pages that it shared with its worker.
        kernel_seconds: f64,
    },
    /// The warm-up raised, and may have left the worker half changed.
    Spoiled {
        reason: String,
    },
    /// The sender waits for leave to use something that workers must not share.
    Claim {
        resource: String,
    },
    /// †
    Output {
        shown: bool,
    },
    Note {
        kind: NoteKind,
        text: String,
    },
    /// The answer to the signal that comes before the kill at a timeout.
    Stacks {
        threads: Vec<Raised>,
    },
    /// † The worker has run its last suite hooks.
    Stopped {},
    /// The loader is about to run its exit hooks, and to exit with `status` unless they say otherwise.
    Concluded {
        status: i32,
    },
}

/// Tests of one group and file.
#[derive(Debug, Deserialize)]
pub(crate) struct Listing {
    pub(crate) groups: Vec<String>,
    pub(crate) file: String,
    /// The test file that they run with.
    pub(crate) home: String,
    /// The file in their keys.
    pub(crate) origin: String,
    /// Sorts the outermost groups of a file as they stand in it.
    pub(crate) defined: u32,
    /// The same for tests of a file that must share a process.
    pub(crate) knot: Option<u64>,
    /// With each of `names`, their ids.
    pub(crate) prefix: String,
    pub(crate) names: Vec<String>,
    pub(crate) labels: Option<Vec<String>>,
    /// 0 where unknown.
    pub(crate) lines: Vec<u32>,
    /// The positions of those that the framework's filters rejected.
    pub(crate) left_out: Vec<usize>,
}

/// An exception. In a list of them, those after the first are related to it.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Raised {
    pub(crate) class: String,
    pub(crate) message: String,
    pub(crate) frames: Vec<RaisedFrame>,
    pub(crate) relation: Option<Relation>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct RaisedFrame {
    pub(crate) file: String,
    pub(crate) line: i64,
    pub(crate) method: String,
    pub(crate) library: bool,
    #[serde(default)]
    pub(crate) locals: IndexMap<String, String>,
}

/// A name, then `key=value` fields. A list repeats its key, and a flag is a key that is there.
#[derive(Debug)]
pub(crate) struct Command(String);

impl Command {
    pub(crate) fn new(name: &str) -> Self {
        Self(name.to_owned())
    }

    pub(crate) fn field(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string().replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n");
        self.0.extend(["\t", key, "=", &value]);
        self
    }

    pub(crate) fn list(self, key: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        values.into_iter().fold(self, |command, value| command.field(key, value))
    }

    pub(crate) fn flag(self, key: &str, set: bool) -> Self {
        self.list(key, set.then_some(""))
    }

    pub(crate) fn numbers(self, key: &str, numbers: impl IntoIterator<Item = impl Display>) -> Self {
        let mut command = self.field(key, "");
        for number in numbers {
            let _ = write!(command.0, "{number} ");
        }
        command
    }

    pub(crate) fn into_line(self) -> String {
        self.0 + "\n"
    }
}
