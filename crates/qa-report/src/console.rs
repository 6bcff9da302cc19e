//! What commands print on standard output and error, made safe for a terminal and a build server's log.
//!
//! Every command prints through these writers, apart from the live report of a run, whose screen applies the
//! same rules from `text.rs`.

use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};

use crate::text::{acts, printable, without_workflow_commands};

/// A writer that rewrites each line before it passes it on.
pub struct SafeWriter<W: Write> {
    output: W,
    rewrite: fn(&str) -> String,
    /// The start of a line whose end has not been written yet.
    pending: Vec<u8>,
}

impl<W: Write> SafeWriter<W> {
    /// For plain text. Controls are spelled out, and workflow commands get a backslash.
    pub fn text(output: W) -> Self {
        Self::new(output, |text| without_workflow_commands(&printable(text)))
    }

    /// For JSON, whose strings keep their values: whatever could act is written as a `\u` escape.
    pub fn json(output: W) -> Self {
        Self::new(output, escape_json)
    }

    fn new(output: W, rewrite: fn(&str) -> String) -> Self {
        Self { output, rewrite, pending: Vec::new() }
    }

    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let text = (self.rewrite)(&String::from_utf8_lossy(&self.pending[..length]));
        self.pending.drain(..length);
        self.output.write_all(text.as_bytes())
    }
}

impl<W: RawStream> SafeWriter<W> {
    /// For printable text with qa's own styles, which are dropped unless the stream takes colour.
    pub fn styled(output: W) -> Self {
        match AutoStream::choice(&output) {
            ColorChoice::Never => Self::new(output, |text| {
                without_workflow_commands(&anstream::adapter::strip_str(text).to_string())
            }),
            _ => Self::new(output, without_workflow_commands),
        }
    }
}

impl<W: Write> Write for SafeWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let earlier = self.pending.len();
        self.pending.extend_from_slice(bytes);
        if let Some(last) = bytes.iter().rposition(|byte| *byte == b'\n') {
            self.pass_on(earlier + last + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.pending.len())?;
        self.output.flush()
    }
}

impl<W: Write> Drop for SafeWriter<W> {
    fn drop(&mut self) {
        // A caller that cares about the error has flushed already.
        let _ = self.flush();
    }
}

/// Outside its strings JSON has none of these characters, and no line of it begins with `::`.
fn escape_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if acts(character) || (character == '[' && safe.ends_with("##")) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "a ##[error]b\n  ::error::c\x1b[2J\u{9b}\u{202e}語";

    /// Writes a byte at a time, so that every sequence is split between writes.
    fn trickle(mut writer: SafeWriter<&mut Vec<u8>>, text: &str) {
        text.bytes().for_each(|byte| writer.write_all(&[byte]).unwrap());
    }

    #[test]
    fn text_is_spelled_out() {
        let mut written = Vec::new();
        trickle(SafeWriter::text(&mut written), AWKWARD);
        let expected = "a ##\\[error]b\n  \\::error::c\\e[2J\\u{9b}\\u{202e}語";
        assert_eq!(String::from_utf8(written).unwrap(), expected);
    }

    #[test]
    fn json_keeps_its_values() {
        let mut written = Vec::new();
        trickle(SafeWriter::json(&mut written), &serde_json::to_string(AWKWARD).unwrap());
        let written = String::from_utf8(written).unwrap();
        assert!(!written.contains(acts) && !written.contains("##["), "{written}");
        assert_eq!(serde_json::from_str::<String>(&written).unwrap(), AWKWARD);
    }
}
