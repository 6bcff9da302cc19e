//! Styled lines and tables that fit the terminal. All text is made printable on its way through.

use std::fmt::Write;
use std::{env, iter};

use anstyle::{AnsiColor, Style};
use nix::libc;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::exit::{self, Failure};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

const GUTTER: usize = 2;
const LONGEST_LINE: usize = 2000;

pub(crate) type Span = (Style, String);

/// A column's heading and alignment.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Left(&'static str),
    Right(&'static str),
    /// Left out where it is empty or there is no room, the rightmost first.
    Spare(&'static str),
}

pub(crate) struct Page {
    text: String,
    width: usize,
}

impl Page {
    /// Nothing is cut from output that goes to a file or a pipe, unless `COLUMNS` asks for it.
    pub(crate) fn new() -> Self {
        let asked = || env::var("COLUMNS").ok()?.parse().ok();
        Self { text: String::new(), width: terminal_width().or_else(asked).unwrap_or(usize::MAX).max(20) }
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// One line, cut to the width.
    pub(crate) fn line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.cut_line(spans, self.width);
    }

    /// One line that the terminal may wrap, for text whose end matters too.
    pub(crate) fn long_line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.cut_line(spans, LONGEST_LINE);
    }

    fn cut_line(&mut self, spans: impl IntoIterator<Item = Span>, width: usize) {
        let mut spans: Vec<_> = spans.into_iter().map(|(style, text)| (style, one_line(&text))).collect();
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

    /// Sentences, wrapped to the width.
    pub(crate) fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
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

    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// The command to type next. It is never cut, so that it can be pasted.
    pub(crate) fn next(&mut self, purpose: &str, command: String) {
        self.gap();
        self.paragraph(0, PLAIN, purpose);
        self.cut_line([(PLAIN, "  ".into()), (CYAN.bold(), command)], usize::MAX);
    }

    /// The last column is cut to fit; `least` is the room that it should keep before spare columns stay.
    pub(crate) fn table(&mut self, columns: &[Column], rows: Vec<Vec<Vec<Span>>>, least: usize) {
        let width_of = |cell: &[Span]| cell.iter().map(|(_, text)| one_line(text).width()).sum::<usize>();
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
        for row in iter::once(headings).chain(rows) {
            let mut spans = Vec::new();
            for ((cell, column), width) in iter::zip(row, columns).zip(&widths) {
                let Some(padding) = width.map(|width| width.saturating_sub(width_of(&cell))) else {
                    continue;
                };
                let before = if matches!(column, Column::Right(_)) { padding } else { 0 };
                spans.push((PLAIN, " ".repeat(before)));
                spans.extend(cell);
                spans.push((PLAIN, " ".repeat(padding - before + GUTTER)));
            }
            self.line(spans);
        }
    }

    pub(crate) fn print(&self) -> Result<(), Failure> {
        exit::print(|output| output.write_all(self.text.as_bytes()))
    }

    /// For when standard output carries data.
    pub(in crate::history) fn print_to_stderr(&self) {
        let _ = std::io::Write::write_all(&mut anstream::stderr(), self.text.as_bytes());
    }
}

pub(super) fn one_line(text: &str) -> String {
    qa_report::printable(text).replace('\n', "\\n").replace('\t', " ")
}

fn terminal_width() -> Option<usize> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes one `winsize`, and fails harmlessly on anything but a terminal.
    unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &raw mut size) };
    (size.ws_col > 0).then_some(size.ws_col.into())
}
