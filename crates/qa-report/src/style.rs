//! The colours and weights of text in a terminal.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub(crate) const MAGENTA: Style = AnsiColor::Magenta.on_default();

/// A piece of text with its style.
pub type Span = (Style, String);

/// Returns a word on a coloured background, such as the verdict of a run.
pub fn badge(colour: Style, word: &str) -> Span {
    (colour.bold().invert(), format!(" {word} "))
}
