//! What is wrong with a file, and where.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// A problem with a file. It displays as `path:line: cause`, with control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileProblem {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
}

impl FileProblem {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }

    pub(crate) fn adding(mut self, consequence: &str) -> Self {
        self.cause = format!("{}; {consequence}", self.cause);
        self
    }
}

impl fmt::Display for FileProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CAUSE_CHARS: usize = 400;
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = format!("{}{line}: ", self.path.display());
        place.chars().chain(self.cause.chars().take(MAX_CAUSE_CHARS)).try_for_each(|character| {
            if character.is_control() {
                write!(formatter, "{}", character.escape_default())
            } else {
                write!(formatter, "{character}")
            }
        })
    }
}

/// A problem as a parser knows it, without the path.
#[derive(Debug)]
pub(crate) struct ParseError {
    line: Option<u64>,
    cause: String,
    foreign: bool,
}

impl ParseError {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string(), foreign: false }
    }

    pub(crate) fn on_line(line: u64, cause: impl ToString) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }

    /// Marks the file as one that may be valid, but is not a test report.
    pub(crate) fn foreign(self) -> Self {
        Self { foreign: true, ..self }
    }

    pub(crate) fn is_foreign(&self) -> bool {
        self.foreign
    }

    pub(crate) fn at(self, path: &Path) -> FileProblem {
        FileProblem { path: path.to_owned(), line: self.line, cause: self.cause }
    }
}

impl From<io::Error> for ParseError {
    fn from(error: io::Error) -> Self {
        Self::new(format!("cannot read it: {error}"))
    }
}
