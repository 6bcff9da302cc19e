//! Styled lines and tables that fit the terminal. All text is made printable on its way through.

use std::fmt::Write;
use std::{env, io, iter};

use anstyle::Style;
use terminal_size::{Width, terminal_size_of};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::style::{CYAN, DIM, PLAIN, Span};
use crate::text::cell_text;

const GUTTER: usize = 2;
/// The most that a grid pads a column to, so that one long value does not push every other row aside.
const WIDEST_GRID_COLUMN: usize = 48;
const LONGEST_LINE: usize = 2000;

/// A column's heading and alignment.
#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
    /// A column that is left out if it is empty or there is no room, the rightmost first.
    Spare(&'static str),
}

pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    /// Creates a page as wide as the terminal. Nothing is cut from output that goes to a file or a pipe,
    /// unless `COLUMNS` asks for it.
    #[expect(clippy::new_without_default, reason = "it measures the terminal")]
    pub fn new() -> Self {
        let asked = || env::var("COLUMNS").ok()?.parse().ok();
        let of_terminal = terminal_size_of(io::stdout()).map(|(Width(columns), _)| columns.into());
        Self { text: String::new(), width: of_terminal.or_else(asked).unwrap_or(usize::MAX).max(20) }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Adds one line, cut to the width.
    pub fn line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.cut_line(spans, self.width);
    }

    /// Adds one line that the terminal may wrap, for text whose end matters too.
    pub fn long_line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.cut_line(spans, LONGEST_LINE);
    }

    fn cut_line(&mut self, spans: impl IntoIterator<Item = Span>, width: usize) {
        let mut spans: Vec<_> = spans.into_iter().map(|(style, text)| (style, cell_text(&text))).collect();
        while spans.pop_if(|(_, text)| text.trim().is_empty()).is_some() {}
        let overflows = spans.iter().map(|(_, text)| text.width()).sum::<usize>() > width;
        let mut room = width - usize::from(overflows);
        for (style, text) in spans {
            if text.width() > room {
                let mut used = 0;
                let fits = |character: &char| {
                    used += character.width().unwrap_or(0);
                    used <= room
                };
                let start: String = text.chars().take_while(fits).collect();
                let _ = write!(self.text, "{style}{start}…{style:#}");
                break;
            }
            room -= text.width();
            let _ = write!(self.text, "{style}{text}{style:#}");
        }
        self.text.push('\n');
    }

    /// Adds sentences, wrapped to the width.
    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ') {
            match lines.last_mut() {
                Some(line) if indent + line.width() + 1 + word.width() <= self.width => {
                    line.extend([" ", word])
                }
                _ => lines.push(word.to_owned()),
            }
        }
        for line in lines {
            self.cut_line([(PLAIN, " ".repeat(indent)), (style, line)], usize::MAX);
        }
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Adds the command to type next. The command is never cut, so that it can be pasted.
    pub fn next(&mut self, purpose: &str, command: String) {
        self.gap();
        self.paragraph(0, PLAIN, purpose);
        self.cut_line([(PLAIN, "  ".into()), (CYAN.bold(), crate::text::pasteable(&command))], usize::MAX);
    }

    /// Adds a table with headings. The last column is cut to fit, and spare columns are dropped until it has
    /// `least` room.
    pub fn table(&mut self, columns: &[Column], rows: Vec<Vec<Vec<Span>>>, least: usize) {
        let heading = |&(Column::Left(name) | Column::Right(name) | Column::Spare(name)): &Column| name;
        let mut widths: Vec<Option<usize>> = (0..columns.len())
            .map(|index| match (columns[index], rows.iter().map(|row| width_of(&row[index])).max()) {
                (Column::Spare(_), Some(0)) => None,
                (column, widest) => Some(widest.unwrap_or(0).max(heading(&column).len())),
            })
            .collect();
        let last = columns.len() - 1;
        widths[last] = widths[last].map(|width| width.min(least));
        for index in (0..columns.len()).rev().filter(|&index| matches!(columns[index], Column::Spare(_))) {
            if widths.iter().flatten().map(|width| width + GUTTER).sum::<usize>() - GUTTER > self.width {
                widths[index] = None;
            }
        }
        let headings = columns.iter().map(|column| vec![(DIM, heading(column).to_owned())]).collect();
        let is_right = |index: usize| matches!(columns[index], Column::Right(_));
        for row in iter::once(headings).chain(rows) {
            self.line(align(row, &widths, is_right));
        }
    }

    /// Adds a table whose cells are all aligned left and never cut. Its rows may differ in length.
    pub fn grid(&mut self, indent: usize, rows: Vec<Vec<Span>>) {
        let width =
            |column: usize| rows.iter().filter_map(|row| row.get(column..=column)).map(width_of).max();
        let widths: Vec<_> =
            (0..).map_while(width).map(|width| Some(width.min(WIDEST_GRID_COLUMN))).collect();
        for row in rows {
            let cells = align(row.into_iter().map(|span| vec![span]), &widths, |_| false);
            self.long_line(iter::once((PLAIN, " ".repeat(indent))).chain(cells));
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

fn width_of(cell: &[Span]) -> usize {
    cell.iter().map(|(_, text)| cell_text(text).width()).sum()
}

/// Pads each cell of a row to its column's width. A column with no width is left out.
fn align(
    row: impl IntoIterator<Item = Vec<Span>>,
    widths: &[Option<usize>],
    is_right: impl Fn(usize) -> bool,
) -> Vec<Span> {
    let mut spans = Vec::new();
    for (index, (cell, width)) in iter::zip(row, widths).enumerate() {
        let Some(padding) = width.map(|width| width.saturating_sub(width_of(&cell))) else { continue };
        let before = if is_right(index) { padding } else { 0 };
        spans.push((PLAIN, " ".repeat(before)));
        spans.extend(cell);
        spans.push((PLAIN, " ".repeat(padding - before + GUTTER)));
    }
    spans
}
