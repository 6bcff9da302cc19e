//! Parses Ruby's spellings of numbers, strings and symbols.

use itertools::Itertools;

use crate::source::Syntax;
use crate::{Number, Value};

/// The value of a scalar literal. Returns `None` for anything else, and for a string that interpolates.
pub(super) fn scalar(syntax: Syntax<'_>) -> Option<Value> {
    let text = syntax.text();
    Some(match syntax.kind() {
        "nil" => Value::Nil,
        "true" | "false" => Value::Boolean(text == "true"),
        "integer" => Value::Number(integer(text)?),
        "float" | "rational" => Value::Number(float(text.trim_end_matches('r'))?),
        "string" | "bare_string" => Value::String(string(syntax)?),
        "chained_string" => Value::String(syntax.children().into_iter().map(string).collect::<Option<_>>()?),
        "character" if text.starts_with("?\\") => Value::String(unescape(&text[1..])?),
        "character" => Value::String(text[1..].to_owned()),
        "simple_symbol" => Value::Symbol(text[1..].to_owned()),
        "hash_key_symbol" => Value::Symbol(text.to_owned()),
        "delimited_symbol" | "bare_symbol" => Value::Symbol(string(syntax)?),
        _ => return None,
    })
}

fn integer(text: &str) -> Option<Number> {
    let text = text.replace('_', "").to_lowercase();
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0d", 10), ("0", 8)];
    let prefixed = prefixes.into_iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.filter(|(digits, _)| !digits.is_empty()).unwrap_or((&text, 10));
    Number::integer(i128::from_str_radix(digits, radix).ok()?)
}

pub(super) fn float(text: &str) -> Option<Number> {
    Number::float(text.trim().replace('_', "").parse().ok()?)
}

/// The content of a string literal. Between single quotes and in `%w[]`, the parser leaves backslashes in the
/// content.
fn string(syntax: Syntax<'_>) -> Option<String> {
    let piece = |part: Syntax<'_>| match part.kind() {
        "string_content" => Some(without_quoting(part.text())),
        "escape_sequence" => unescape(part.text()),
        _ => None,
    };
    syntax
        .children()
        .into_iter()
        .map(piece)
        .collect::<Option<String>>()
        .filter(|text| !text.contains('\u{fffd}'))
}

fn without_quoting(content: &str) -> String {
    content.split("\\\\").map(|part| part.replace("\\'", "'")).join("\\")
}

fn unescape(escape: &str) -> Option<String> {
    let character = |digits, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    let (letter, rest) = escape[1..].split_at_checked(1).unwrap_or((&escape[1..], ""));
    let named = "n\nt\tr\rs a\x07b\x08e\x1bf\x0cv\x0b"
        .as_bytes()
        .chunks(2)
        .find(|pair| &pair[..1] == letter.as_bytes());
    match (named, letter) {
        (Some(pair), _) => Some(char::from(pair[1]).into()),
        (_, "u") => {
            rest.trim_matches(['{', '}']).split_whitespace().map(|code| character(code, 16)).collect()
        }
        // A higher byte is no character by itself.
        (_, "x") => character(rest, 16).filter(char::is_ascii).map(String::from),
        (_, "0" | "1" | "2" | "3" | "4" | "5" | "6" | "7") => {
            character(&escape[1..], 8).filter(char::is_ascii).map(String::from)
        }
        (_, "c" | "C" | "M") => None,
        (_, "\n") => Some(String::new()),
        _ => Some(escape[1..].to_owned()),
    }
}
