//! Why a test did not pass, as plain data.

use indexmap::IndexMap;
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

impl Exception {
    /// The index of the first frame that is at the exception's own file and line.
    pub fn origin(&self) -> Option<usize> {
        let is_origin =
            |frame: &Frame| self.file.as_ref() == Some(&frame.file) && self.line == Some(frame.line);
        self.frames.iter().position(is_origin)
    }

    /// The exception's snippet or, failing that, its one line of source.
    pub fn snippet_or_source(&self) -> Option<Snippet> {
        let lone_line = || Some(Snippet { first_line: self.line?, lines: vec![self.source.clone()?] });
        self.snippet.clone().or_else(lone_line)
    }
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

impl Frame {
    /// The frame as a line of a Ruby backtrace.
    pub fn backtrace_line(&self) -> String {
        let Self { file, line, method, .. } = self;
        if method.is_empty() { format!("{file}:{line}") } else { format!("{file}:{line}:in '{method}'") }
    }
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
        serializer.collect_seq(self.numbered().map(|line| std::collections::BTreeMap::from([line])))
    }
}
