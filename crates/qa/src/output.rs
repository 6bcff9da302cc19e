//! The output formats of commands, and printing on standard output.

use std::io::{self, Write};

use qa_command::Failure;
use qa_report::{Page, Sheet};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
}

/// The output formats of a command that has no table to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TextOrJson {
    #[default]
    Text,
    Json,
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    write_stdout(|output| {
        value.serialize(&mut serde_json::Serializer::pretty(Escaping(output))).map_err(io::Error::from)?;
        writeln!(output)
    })
}

/// Escapes the control characters that JSON lets stand, since standard output drops them or obeys them.
struct Escaping<'a>(&'a mut dyn io::Write);

impl io::Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let acts = |character| matches!(character, '\u{7f}'..='\u{9f}');
        for piece in String::from_utf8_lossy(bytes).split_inclusive(acts) {
            match piece.chars().next_back().filter(|&last| acts(last)) {
                Some(last) => write!(self.0, "{}\\u{:04x}", piece.trim_end_matches(last), u32::from(last))?,
                None => self.0.write_all(piece.as_bytes())?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Writes a command's result. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut stdout = io::BufWriter::new(anstream::stdout());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::unable(format!("could not write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Something that a command prints as its result.
pub(crate) trait Print {
    fn print(&self) -> Result<(), Failure>;
}

impl Print for Page {
    fn print(&self) -> Result<(), Failure> {
        write_stdout(|output| output.write_all(self.as_str().as_bytes()))
    }
}

/// Prints a sheet as CSV if `format` asks for that, and otherwise as Markdown.
pub(crate) fn print_sheet<const N: usize>(sheet: &Sheet<N>, format: Format) -> Result<(), Failure> {
    write_stdout(
        |output| if format == Format::Csv { sheet.write_csv(output) } else { sheet.write_markdown(output) },
    )
}
/// What a command that runs tests prints: results for people, or the TAP-J stream.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum RunFormat {
    #[default]
    Text,
    #[value(alias = "json")]
    Tapj,
}
