//! The output formats of commands, and printing on standard output.

use std::io::{self, Write};

use qa_command::Failure;
use qa_report::{Page, SafeWriter, Sheet};
use qa_tapj::{Sink, Writer};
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
    write_json(|output| {
        serde_json::to_writer_pretty(&mut *output, value)?;
        writeln!(output)
    })
}

/// Writes a command's result as plain text.
pub(crate) fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    write_through(SafeWriter::text(io::stdout()), write)
}

/// Writes a command's result in which all of the users' text is in JSON strings.
pub(crate) fn write_json(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    write_through(SafeWriter::json(io::stdout()), write)
}

/// Returns the sink that prints a run as TAP-J.
pub(crate) fn tapj_on_stdout() -> Box<dyn Sink> {
    Box::new(Writer::new(SafeWriter::json(io::stdout())))
}

/// A reader that has seen enough, such as `head`, is no error.
fn write_through(
    stdout: SafeWriter<io::Stdout>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut stdout = io::BufWriter::new(stdout);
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
        write_through(SafeWriter::styled(io::stdout()), |output| output.write_all(self.as_str().as_bytes()))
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
