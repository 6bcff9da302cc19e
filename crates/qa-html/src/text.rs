//! Makes users' text fit to show. It is cut to size, and characters that are invisible or reorder a line are
//! spelled out.

use qa_report::{abridge, one_line, printable};
use serde::Serialize;
use serde_json::Value;

const LINE_BYTES: usize = 1000;
const PROSE_BYTES: usize = 4000;

pub(crate) fn line(text: &str) -> String {
    one_line(&abridge(text, LINE_BYTES)).into_owned()
}

pub(crate) fn block(text: &str, bytes: usize) -> String {
    printable(&abridge(text, bytes)).into_owned()
}

/// Makes every string and key within `value` fit to show.
pub(crate) fn sanitize_all(value: Value) -> Value {
    match value {
        Value::String(text) => block(&text, PROSE_BYTES).into(),
        Value::Array(items) => items.into_iter().map(sanitize_all).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (line(&key), sanitize_all(value))).collect()
        }
        other => other,
    }
}

/// A command that can be pasted into a shell. A command cannot be cut, so one that is too long to show gives
/// `None`.
pub(crate) fn command(command: &str) -> Option<String> {
    Some(qa_report::pasteable(command)).filter(|command| command.len() <= PROSE_BYTES)
}

/// Serializes `data` as JSON that cannot end its `<script>` element, nor open a comment in it.
pub(crate) fn script_json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("every key is text").replace('<', "\\u003c")
}
