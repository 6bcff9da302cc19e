//! Messages for the user on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use qa_report::SafeWriter;

/// Tells the user something on standard error, if anyone is still reading it.
pub fn tell(message: impl Display) {
    let _ = writeln!(SafeWriter::text(io::stderr()), "qa: {message}");
}
