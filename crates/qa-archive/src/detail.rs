//! The stored form of an attempt's exception and output. Fields may be added, but never changed.

use std::borrow::Cow;

use qa_tapj::{Attempt, Exception, Frame, Related, Relation, Snippet, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The most bytes that are stored of one stream of output.
const OUTPUT_LIMIT: usize = 64 * 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Detail {
    exception: Option<StoredException>,
    #[serde(skip_serializing_if = "String::is_empty")]
    stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    stderr: String,
}

impl Detail {
    /// The detail to store for `attempt`, if it has any. The output of a pass is not stored.
    pub(crate) fn of(attempt: &Attempt) -> Option<Self> {
        let has_output = !(attempt.stdout.is_empty() && attempt.stderr.is_empty());
        (attempt.exception.is_some() || (has_output && attempt.status != Status::Pass)).then(|| Self {
            exception: attempt.exception.clone().map(|exception| StoredException::new(exception, None)),
            stdout: abridged(&attempt.stdout).into_owned(),
            stderr: abridged(&attempt.stderr).into_owned(),
        })
    }

    pub(crate) fn into_attempt(self) -> Attempt {
        let exception = self.exception.map(StoredException::restore);
        Attempt { exception, stdout: self.stdout, stderr: self.stderr, ..Attempt::default() }
    }
}

/// Cuts the middle out of an output that is longer than `OUTPUT_LIMIT`.
pub(crate) fn abridged(output: &str) -> Cow<'_, str> {
    if output.len() <= OUTPUT_LIMIT {
        return output.into();
    }
    // This leaves room for the notice, so that a run merged into another archive is not shortened again.
    let half = OUTPUT_LIMIT / 2 - 32;
    let boundary = |near: usize| (0..=near).rfind(|&index| output.is_char_boundary(index)).unwrap_or(0);
    let (head, tail) = (boundary(half), boundary(output.len() - half));
    format!("{}\n[{} bytes not archived]\n{}", &output[..head], tail - head, &output[tail..]).into()
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredException {
    #[serde(skip_serializing_if = "Option::is_none")]
    relation: Option<Relation>,
    class: String,
    message: String,
    file: Option<String>,
    line: Option<u32>,
    source: Option<String>,
    snippet: Option<StoredSnippet>,
    backtrace: Vec<String>,
    frames: Vec<StoredFrame>,
    related: Vec<StoredException>,
}

impl StoredException {
    fn new(exception: Exception, relation: Option<Relation>) -> Self {
        let Exception { class, message, file, line, source, snippet, backtrace, frames, related } = exception;
        let snippet = snippet.map(StoredSnippet::new);
        let frames = frames.into_iter().map(StoredFrame::new).collect();
        let related = related.into_iter().map(|one| Self::new(one.exception, Some(one.relation))).collect();
        Self { relation, class, message, file, line, source, snippet, backtrace, frames, related }
    }

    fn restore(self) -> Exception {
        let Self { relation: _, class, message, file, line, source, snippet, backtrace, frames, related } =
            self;
        let snippet = snippet.map(StoredSnippet::restore);
        let frames = frames.into_iter().map(StoredFrame::restore).collect();
        let relate = |one: Self| Related {
            relation: one.relation.unwrap_or(Relation::Also),
            exception: one.restore(),
        };
        let related = related.into_iter().map(relate).collect();
        Exception { class, message, file, line, source, snippet, backtrace, frames, related }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredFrame {
    file: String,
    line: u32,
    method: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    library: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<StoredSnippet>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    locals: Map<String, Value>,
}

impl StoredFrame {
    fn new(Frame { file, line, method, library, snippet, locals }: Frame) -> Self {
        let locals = locals.into_iter().map(|(name, text)| (name, text.into())).collect();
        Self { file, line, method, library, snippet: snippet.map(StoredSnippet::new), locals }
    }

    fn restore(self) -> Frame {
        let Self { file, line, method, library, snippet, locals } = self;
        let locals =
            locals.into_iter().filter_map(|(name, text)| Some((name, text.as_str()?.into()))).collect();
        Frame { file, line, method, library, snippet: snippet.map(StoredSnippet::restore), locals }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredSnippet {
    first_line: u32,
    lines: Vec<String>,
}

impl StoredSnippet {
    fn new(Snippet { first_line, lines }: Snippet) -> Self {
        Self { first_line, lines }
    }

    fn restore(self) -> Snippet {
        Snippet { first_line: self.first_line, lines: self.lines }
    }
}
