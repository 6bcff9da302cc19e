//! Rows whose columns are known only when they are printed: aligned on a page, or as CSV.

use std::{io, iter};

use qa_report::printable;
use qa_values::Value;
use unicode_width::UnicodeWidthStr;

use crate::exit::{self, Failure};
use crate::history::view::{PLAIN, Page, Span, without_formula};

const GUTTER: usize = 2;
/// One long value does not push every other row aside.
const WIDEST_COLUMN: usize = 48;

pub(super) fn align(page: &mut Page, indent: usize, rows: Vec<Vec<Span>>) {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|(_, text)| text.width()).max();
    let widths: Vec<_> = (0..).map_while(width).map(|width| width.min(WIDEST_COLUMN)).collect();
    for row in rows {
        let cells = iter::zip(row, &widths).flat_map(|((style, text), width)| {
            let padding = " ".repeat(width.saturating_sub(text.width()) + GUTTER);
            [(style, text), (PLAIN, padding)]
        });
        page.long_line(iter::once((PLAIN, " ".repeat(indent))).chain(cells));
    }
}

pub(super) fn print_csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<(), Failure> {
    exit::print(|output| {
        let mut csv = csv::Writer::from_writer(Vec::new());
        rows.into_iter().try_for_each(|row| csv.write_record(row))?;
        output.write_all(&csv.into_inner().map_err(|error| io::Error::other(error.to_string()))?)
    })
}

pub(super) fn text_cell(text: &str) -> String {
    without_formula(printable(text).into_owned())
}

/// A string stands bare, unless it would pass for another kind of value or lose something.
pub(super) fn value_cell(value: &Value) -> String {
    let Value::String(text) = value else { return printable(&value.to_string()).into_owned() };
    let is_word = ["nil", "true", "false"].contains(&text.to_lowercase().as_str());
    let is_plain =
        text.starts_with(char::is_alphabetic) && text.trim() == text && !text.contains(char::is_control);
    text_cell(&if is_plain && !is_word { text.clone() } else { value.to_string() })
}
