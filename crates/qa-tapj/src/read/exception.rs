//! An exception as the dialects of TAP-J spell it.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Exception, Frame, Related, Relation, Snippet};

/// A map from a line's number, as text, to that line.
type Lines = BTreeMap<String, Option<String>>;

#[derive(Deserialize)]
pub(super) struct ExceptionDocument {
    relation: Option<Relation>,
    class: Option<String>,
    message: Option<String>,
    file: Option<String>,
    line: Option<i64>,
    source: Option<String>,
    snippet: Option<SnippetDocument>,
    /// The Go tool's source lines, by file.
    snippets: Option<HashMap<String, Lines>>,
    backtrace: Option<Vec<Location>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a line of text, or an object with a file and a line")]
enum Location {
    Text(String),
    Object(LocationObject),
}

/// The Go tool's frame.
#[derive(Deserialize)]
struct LocationObject {
    file: String,
    line: Option<i64>,
    method: Option<String>,
    variables: Option<IndexMap<String, String>>,
    /// Whether the frame is the tool's or the framework's.
    #[serde(default)]
    internal: bool,
    user: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "text, or a list of line numbers with their text")]
enum SnippetDocument {
    /// Plain text, centred on the line in question.
    Verbatim(String),
    Ordered(Vec<Lines>),
    Unordered(Lines),
}

#[derive(Deserialize)]
pub(super) struct FrameDocument {
    file: String,
    line: u32,
    method: String,
    #[serde(default)]
    library: bool,
    snippet: Option<SnippetDocument>,
    #[serde(default)]
    locals: IndexMap<String, String>,
    related: Option<usize>,
}

/// Puts back together what the writer spreads over `exception`, `related` and `frames`.
pub(super) fn assemble(
    main: ExceptionDocument,
    related: Vec<ExceptionDocument>,
    frames: Vec<FrameDocument>,
) -> Exception {
    let mut exception = main.into_exception();
    exception.related.extend(related.into_iter().map(|other| Related {
        relation: other.relation.unwrap_or(Relation::Also),
        exception: other.into_exception(),
    }));
    for FrameDocument { file, line, method, library, snippet, locals, related } in frames {
        let owner = match related {
            None => Some(&mut exception),
            Some(index) => exception.related.get_mut(index).map(|other| &mut other.exception),
        };
        if let Some(owner) = owner {
            let snippet = snippet.map(|snippet| snippet.into_snippet(line));
            owner.frames.push(Frame { file, line, method, library, snippet, locals });
        }
    }
    exception
}

impl ExceptionDocument {
    pub(super) fn has_frame_objects(&self) -> bool {
        self.backtrace.iter().flatten().any(|location| matches!(location, Location::Object(_)))
    }

    fn into_exception(self) -> Exception {
        let line = line_number(self.line);
        let mut exception = Exception {
            class: self.class.unwrap_or_default(),
            message: self.message.unwrap_or_default(),
            file: self.file,
            line,
            source: self.source,
            snippet: self.snippet.map(|snippet| snippet.into_snippet(line.unwrap_or(1))),
            ..Exception::default()
        };
        for location in self.backtrace.into_iter().flatten() {
            match location {
                Location::Text(text) => exception.backtrace.push(text),
                Location::Object(object) if object.internal => {}
                Location::Object(object) => {
                    let frame = object.into_frame();
                    exception.backtrace.push(frame.backtrace_line());
                    exception.frames.push(frame);
                }
            }
        }
        locate(&mut exception, &self.snippets.unwrap_or_default());
        exception
    }
}

/// Fills in an exception's location and source from its innermost project frame, since the Go tool gives
/// none.
fn locate(exception: &mut Exception, sources: &HashMap<String, Lines>) {
    const CONTEXT: u32 = 2;
    let Some(frame) = exception.frames.iter().find(|frame| !frame.library) else { return };
    if exception.file.is_none() {
        (exception.file, exception.line) = (Some(frame.file.clone()), Some(frame.line));
    }
    let text = |line: u32| sources.get(&frame.file)?.get(&line.to_string())?.as_deref();
    if let (None, Some(source)) = (&exception.source, text(frame.line)) {
        exception.source = Some(source.trim().to_owned());
        let before = (frame.line.saturating_sub(CONTEXT)..frame.line).rev();
        let first_line = before.take_while(|&line| text(line).is_some()).last().unwrap_or(frame.line);
        let lines = (first_line..=frame.line.saturating_add(CONTEXT)).map_while(text);
        exception.snippet =
            Some(Snippet { first_line, lines: lines.map(|line| line.trim_end().into()).collect() });
    }
}

impl LocationObject {
    fn into_frame(self) -> Frame {
        Frame {
            library: self.user.map_or_else(|| self.file.contains("/gems/"), |user| !user),
            file: self.file,
            line: line_number(self.line).unwrap_or(0),
            method: self.method.unwrap_or_default(),
            snippet: None,
            locals: self.variables.unwrap_or_default(),
        }
    }
}

impl SnippetDocument {
    fn into_snippet(self, centre: u32) -> Snippet {
        let maps = match self {
            Self::Verbatim(text) => {
                let lines: Vec<String> = text.lines().map(str::to_owned).collect();
                return Snippet { first_line: centre.saturating_sub(lines.len() as u32 / 2).max(1), lines };
            }
            Self::Ordered(maps) => maps,
            Self::Unordered(map) => vec![map],
        };
        let numbered = maps
            .into_iter()
            .flatten()
            .filter_map(|(number, text)| Some((line_number(number.parse().ok())?, text.unwrap_or_default())));
        let lines: BTreeMap<u32, String> = numbered.collect();
        Snippet {
            first_line: lines.keys().next().copied().unwrap_or(0),
            lines: lines.into_values().collect(),
        }
    }
}

/// A line number, if it is valid. Ruby's line numbers are C ints, and `eval` can make them negative.
fn line_number(line: Option<i64>) -> Option<u32> {
    i32::try_from(line?).ok()?.try_into().ok()
}
