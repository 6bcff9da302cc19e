//! Keeps users' text from acting on a terminal.

use std::borrow::Cow;

/// Spells out control characters, apart from line feeds and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
