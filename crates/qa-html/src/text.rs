//! Makes users' text fit to show: cut to size, with whatever is invisible or reorders a line spelled out.

use qa_report::{abridge, one_line, printable};
use serde_json::Value;

const LINE_BYTES: usize = 1000;
const PROSE_BYTES: usize = 4000;

pub(crate) fn line(text: &str) -> String {
    one_line(&abridge(text, LINE_BYTES)).into_owned()
}

pub(crate) fn block(text: &str, bytes: usize) -> String {
    printable(&abridge(text, bytes)).into_owned()
}

/// Treats every string and key within a value.
pub(crate) fn throughout(value: Value) -> Value {
    match value {
        Value::String(text) => block(&text, PROSE_BYTES).into(),
        Value::Array(items) => items.into_iter().map(throughout).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (line(&key), throughout(value))).collect()
        }
        other => other,
    }
}

/// A command cannot be cut, so one that is too long to show is left out.
pub(crate) fn command(command: &str) -> Option<String> {
    Some(qa_report::pasteable(command)).filter(|command| command.len() <= PROSE_BYTES)
}
