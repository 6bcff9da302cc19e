//! A block of styled lines in a run's report. All text goes through here on its way to the screen, and is
//! made printable.

use anstyle::Style;

use crate::format::grouped_count;
use crate::text::{abridge, one_line};

pub(super) const SEPARATOR: &str = " · ";
const LINE_BYTES: usize = 2000;

#[derive(Default)]
pub(super) struct Block {
    text: String,
}

impl Block {
    pub(super) fn line<T: AsRef<str>>(&mut self, indent: usize, spans: &[(Style, T)]) {
        let mut spans = spans.iter().filter(|(_, text)| !text.as_ref().is_empty()).peekable();
        if spans.peek().is_some() {
            self.text.push_str(&" ".repeat(indent));
        }
        for (style, text) in spans {
            self.text.push_str(&format!("{style}{}{style:#}", one_line(text.as_ref())));
        }
        self.text.push('\n');
    }

    /// Adds a blank line, unless the block already ends with one.
    pub(super) fn gap(&mut self) {
        if self.text != "\n" && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.text.push_str(&other.text);
    }

    pub(super) fn height(&self) -> usize {
        self.text.lines().count()
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }
}

/// Abridges one line of users' text to a length that can still be read.
pub(super) fn bounded(line: &str) -> String {
    abridge(line, LINE_BYTES).into_owned()
}

/// The first and last lines of a text, and what to say in place of the rest.
pub(super) struct Excerpt<'a> {
    pub(super) head: Vec<&'a str>,
    pub(super) cut: Option<String>,
    pub(super) tail: Vec<&'a str>,
}

impl<'a> Excerpt<'a> {
    pub(super) fn of(text: &'a str, head: usize, tail: usize) -> Self {
        let missing = text.lines().count().saturating_sub(head + tail);
        if missing < 5 {
            return Self { head: text.lines().collect(), cut: None, tail: Vec::new() };
        }
        Self {
            head: text.lines().take(head).collect(),
            cut: Some(format!("… {} cut …", grouped_count(missing as u64, "line"))),
            tail: text.lines().skip(head + missing).collect(),
        }
    }
}
