//! The output formats of `qa values`, and the cells of its CSV.

use clap::ValueEnum;
use qa_command::Failure;
use qa_report::{printable, without_formula, write_csv};
use qa_values::Value;

use crate::output::write_stdout;

pub(super) fn print_csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<(), Failure> {
    write_stdout(|output| write_csv(output, rows))
}

pub(super) fn text_cell(text: &str) -> String {
    without_formula(printable(text).into_owned())
}

/// Formats a value for CSV. A string has no quotes, unless it would then pass for another kind of value or
/// lose something.
pub(super) fn value_cell(value: &Value) -> String {
    let Value::String(text) = value else { return printable(&value.to_string()).into_owned() };
    let is_word = ["nil", "true", "false"].contains(&text.to_lowercase().as_str());
    let is_plain =
        text.starts_with(char::is_alphabetic) && text.trim() == text && !text.contains(char::is_control);
    text_cell(&if is_plain && !is_word { text.clone() } else { value.to_string() })
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ValuesFormat {
    #[value(alias = "table")]
    Text,
    Json,
    Csv,
}

pub(super) const NOTHING_TO_TRY: &str = "no method in these files compares a parameter with a literal value or a constant. \
                              Name the files that define the constants too.";
