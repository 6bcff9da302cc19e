//! A value that a parameter can be tested against.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

use crate::Number;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Nil,
    Boolean(bool),
    Number(Number),
    String(String),
    Symbol(String),
}

impl Value {
    pub(crate) fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// A key that sorts the numbers first and in order, and leaves the other values as they came.
    pub(crate) fn sort_key(&self) -> (bool, Option<Number>) {
        (self.number().is_none(), self.number())
    }

    pub(crate) fn is_truthy(&self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }
}

/// A value displays as a Ruby literal.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => formatter.write_str("nil"),
            Self::Boolean(boolean) => boolean.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::String(text) => quote(text, formatter),
            Self::Symbol(name) if is_bare(name) => write!(formatter, ":{name}"),
            Self::Symbol(name) => formatter.write_char(':').and_then(|()| quote(name, formatter)),
        }
    }
}

fn is_bare(symbol: &str) -> bool {
    let word = symbol.strip_suffix(['?', '!']).unwrap_or(symbol);
    word.starts_with(|first: char| !first.is_numeric())
        && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn quote(text: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    formatter.write_char('"')?;
    for (index, character) in text.char_indices() {
        match character {
            '"' | '\\' | '\n' | '\t' | '\r' => write!(formatter, "{}", character.escape_default())?,
            '#' if text[index + 1..].starts_with(['{', '$', '@']) => formatter.write_str("\\#")?,
            _ if character.is_control() => write!(formatter, "{}", character.escape_unicode())?,
            _ => formatter.write_char(character)?,
        }
    }
    formatter.write_char('"')
}

/// A value serializes as JSON. JSON has no symbols, so a symbol keeps its colon.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Nil => serializer.serialize_none(),
            Self::Boolean(boolean) => serializer.serialize_bool(*boolean),
            Self::Number(number) => match number.as_integer() {
                Some(integer) => serializer.serialize_i128(integer),
                None => serializer.serialize_f64(number.as_float()),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Symbol(name) => serializer.collect_str(&format_args!(":{name}")),
        }
    }
}
