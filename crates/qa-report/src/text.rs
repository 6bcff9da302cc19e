//! Keeps users' text from acting on a terminal or a build server, and keeps it to size.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::format::grouped_count;

/// Drops colour sequences, turns CRLF into LF, and spells out every other character that would move
/// the cursor or reorder the line. Line feeds and tabs stay. The result is also legal in XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        match character {
            '\x1b' => match after_colour(rest.as_str()) {
                Some(after) => rest = after.chars(),
                None => shown.push_str("\\e"),
            },
            '\r' if rest.as_str().starts_with('\n') => {}
            '\r' => shown.push_str("\\r"),
            '\0' => shown.push_str("\\0"),
            _ if acts(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

pub(crate) fn acts(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // Line separators, bidirectional controls, and the two non-characters that XML forbids.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => character.is_control(),
    }
}

fn after_colour(after_escape: &str) -> Option<&str> {
    let parameters = after_escape.strip_prefix('[')?;
    parameters.trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':')).strip_prefix('m')
}

/// Makes text printable, and spells out its line feeds too.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains('\n') { Cow::Owned(text.replace('\n', "\\n")) } else { text }
}

/// Makes text printable on one line, with spaces for tabs so that its width is known.
pub(crate) fn cell_text(text: &str) -> String {
    one_line(text).replace('\t', " ")
}

/// Shortens a message to one line of words, for lists.
pub fn one_line_summary(text: &str, columns: usize) -> String {
    let start = printable(&text[..boundary(text, columns * 16)]);
    fit(&start.split_whitespace().collect::<Vec<_>>().join(" "), columns).into_owned()
}

/// Cuts printable text to a width on screen, ending it with an ellipsis.
pub(crate) fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return Cow::Borrowed(text);
    }
    let mut used = 0;
    let fitting = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used < columns
    });
    fitting.chain((columns > 0).then_some("…")).collect()
}

/// Keeps about `limit` bytes, from the head and the tail, and says how much is missing between them.
pub fn abridge(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit + limit / 8 {
        return Cow::Borrowed(text);
    }
    let head = boundary(text, limit / 2);
    let tail = boundary(text, text.len() - limit / 2);
    Cow::Owned(format!(
        "{} … {} cut … {}",
        &text[..head],
        grouped_count((tail - head) as u64, "byte"),
        &text[tail..]
    ))
}

fn boundary(text: &str, at_most: usize) -> usize {
    (0..=at_most.min(text.len())).rfind(|&index| text.is_char_boundary(index)).unwrap_or(0)
}

/// Breaks up what GitHub's runner would obey: `::name::` at the start of a line, and `##[` anywhere.
pub(crate) fn without_workflow_commands(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        safe.push_str(indent);
        if rest.strip_prefix("::").is_some_and(|command| command.contains("::")) {
            safe.push('\\');
        }
        safe.push_str(&rest.replace("##[", "##\\["));
    }
    safe
}

/// Respells a quoted shell command as one printable line that means the same to the shell.
pub fn pasteable(command: &str) -> String {
    let mut line = String::new();
    let mut quote = "";
    let mut escaped = false;
    for character in command.chars() {
        if acts(character) || matches!(character, '\n' | '\t') {
            let bytes: String = character.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect();
            line.push_str(&format!("{quote}$'{bytes}'{quote}"));
        } else {
            if character == '[' && line.ends_with("##") {
                line.push_str(if quote == "\"" { "\"\"" } else { "''" });
            }
            line.push(character);
        }
        match (character, quote) {
            _ if escaped => escaped = false,
            ('\\', "" | "\"") => escaped = true,
            ('\'', "") => quote = "'",
            ('"', "") => quote = "\"",
            ('\'', "'") | ('"', "\"") => quote = "",
            _ => {}
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::samples::{awkward_text, seeded};

    #[test]
    fn colours_go_and_other_controls_are_spelled_out() {
        assert_eq!(printable("\x1b[1;38:5:9mred\x1b[m\r\n\tok"), "red\n\tok");
        assert_eq!(printable("\x1b[2Ja\rb\0\x07\u{202e}\x1b"), r"\e[2Ja\rb\0\u{7}\u{202e}\e");
        assert!(matches!(printable("plain 語\n"), Cow::Borrowed(_)));
    }

    #[test]
    fn cutting_keeps_characters_whole() {
        assert_eq!(fit("日本語です", 6), "日本…");
        assert_eq!(fit("日本語", 6), "日本語");
        assert_eq!(abridge(&"語".repeat(10), 8), "語 … 21 bytes cut … 語語");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn a_respelled_command_means_the_same_to_bash(argument in awkward_text()) {
            let argument = argument.replace('\0', "");
            let command = pasteable(&format!("printf %s {}", shlex::try_quote(&argument).unwrap()));
            prop_assert_eq!(&without_workflow_commands(&one_line(&command)), &command);
            let output = Command::new("bash").args(["-c", &command]).output().unwrap();
            prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), argument);
        }
    }
}
