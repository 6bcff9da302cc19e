//! Why a test did not pass, as plain data.

use indexmap::IndexMap;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exception {
    /// The exception's class. Deaths that raise nothing are `QA::Timeout`, `QA::Exit`, and
    /// `QA::Signal::` with the signal's name, such as `QA::Signal::SEGV`.
    pub class: String,
    pub message: String,
    /// The innermost line of the project on the stack, else the test's own.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The text of that line, trimmed.
    pub source: Option<String>,
    pub snippet: Option<Snippet>,
    /// The stack as its language prints it, innermost first, without qa's and the framework's frames.
    pub backtrace: Vec<String>,
    /// The same stack as data. It may be empty in other tools' results.
    pub frames: Vec<Frame>,
    /// The causes and further failures, as a flat list in the order to show them. A `Cause` belongs to the
    /// entry before it, or to this exception if it comes first.
    pub related: Vec<Related>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub relation: Relation,
    /// The related exception, which has no `related` of its own.
    pub exception: Exception,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// The exception that was being handled.
    Cause,
    /// A further failure of the same test: an aggregated expectation, or an error in its teardown.
    Also,
    /// The stack of another thread at a timeout. The message names the thread.
    Thread,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Frame {
    /// The frame's file, which is relative to the project for the project's own code.
    pub file: String,
    pub line: u32,
    pub method: String,
    /// Whether the code is a gem's or the language's, and not the project's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub library: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<Snippet>,
    /// The names and inspected values of the local variables, in the order of their declaration.
    pub locals: IndexMap<String, String>,
}

/// Consecutive lines of source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snippet {
    pub first_line: u32,
    pub lines: Vec<String>,
}

impl Snippet {
    pub fn numbered(&self) -> impl Iterator<Item = (u32, &str)> {
        (self.first_line..).zip(self.lines.iter().map(String::as_str))
    }
}

/// Writes TAP-J's ordered map: `[{"44": "text"}, {"45": "text"}]`.
impl Serialize for Snippet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut lines = serializer.serialize_seq(Some(self.lines.len()))?;
        for line in self.numbered() {
            lines.serialize_element(&std::collections::BTreeMap::from([line]))?;
        }
        lines.end()
    }
}
