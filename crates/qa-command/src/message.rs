//! Messages for the user on standard error.

use std::fmt::Display;
use std::io::{self, Write};

/// Tells the user something on standard error, if anyone is still reading it.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "qa: {}", qa_report::printable(&message.to_string()));
}
