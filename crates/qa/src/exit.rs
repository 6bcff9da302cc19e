//! Exit statuses, and the errors that end a command.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub(crate) type Outcome = Result<Exit, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exit(pub(crate) u8);

impl Exit {
    pub(crate) const GREEN: Self = Self(0);
    pub(crate) const RED: Self = Self(1);
    pub(crate) const USAGE: Self = Self(64);
    pub(crate) const UNABLE: Self = Self(70);
}

/// Its message says what happened, to what, and what to try.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
}

impl Failure {
    /// A wrong flag, setting or input file.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { exit: Exit::USAGE, message: message.to_string() }
    }

    /// qa could not do its job.
    pub(crate) fn unable(message: impl Display) -> Self {
        Self { exit: Exit::UNABLE, message: message.to_string() }
    }
}

/// Writes a command's result. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut stdout = io::BufWriter::new(anstream::stdout());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::unable(format!("could not write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Tells the user something on standard error, if anyone is still reading it.
pub(crate) fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "qa: {}", qa_report::printable(&message.to_string()));
}

pub(crate) fn conclude(outcome: Outcome) -> ExitCode {
    let exit = outcome.unwrap_or_else(|failure| {
        tell(failure.message);
        failure.exit
    });
    ExitCode::from(exit.0)
}
