//! A table as CSV or Markdown, in which users' text stays text.

use std::io::{self, Write};

use super::Format;
use super::page::one_line;
use crate::exit::{self, Failure};

pub(crate) enum Cell {
    Text(String),
    Number(f64),
}

impl Cell {
    pub(crate) fn text(text: Option<impl ToString>) -> Self {
        Self::Text(text.map(|text| text.to_string()).unwrap_or_default())
    }

    fn show(&self, defuse: fn(String) -> String) -> String {
        match self {
            Self::Text(text) => defuse(one_line(text)),
            Self::Number(number) => ((number * 1e6).round() / 1e6).to_string(),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u32> for Cell {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

pub(crate) struct Sheet<const N: usize> {
    pub(crate) headings: [&'static str; N],
    pub(crate) rows: Vec<[Cell; N]>,
}

impl<const N: usize> Sheet<N> {
    pub(crate) fn print(&self, format: Format) -> Result<(), Failure> {
        exit::print(|output| if format == Format::Csv { self.csv(output) } else { self.markdown(output) })
    }

    fn csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(self.headings)?;
        for row in &self.rows {
            csv.write_record(row.iter().map(|cell| cell.show(without_formula)))?;
        }
        output.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    fn markdown(&self, output: &mut dyn Write) -> io::Result<()> {
        let is_number =
            |index: usize| self.rows.first().is_some_and(|row| matches!(row[index], Cell::Number(_)));
        let rules: Vec<_> = (0..N).map(|index| if is_number(index) { "--:" } else { "---" }).collect();
        writeln!(output, "| {} |\n| {} |", self.headings.join(" | "), rules.join(" | "))?;
        for row in &self.rows {
            writeln!(output, "| {} |", row.each_ref().map(|cell| cell.show(without_markup)).join(" | "))?;
        }
        Ok(())
    }
}

/// A spreadsheet would run a cell that begins like a formula.
pub(crate) fn without_formula(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub(crate) fn without_markup(text: String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // GitHub finds mentions after it has undone escapes, so a word joiner must break them.
            '@' => safe.push_str("@&#8288;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe.replace("://", "\\://").replace("www.", "www\\.")
}
