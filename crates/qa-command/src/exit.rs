//! The errors that end a command.

use std::fmt::Display;

use qa_tapj::Exit;

pub type Outcome = Result<Exit, Failure>;

/// Its message says what happened, to what, and what to try.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    /// Returns the error for a wrong flag, setting or input file.
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::USAGE, message: message.to_string() }
    }

    /// Returns the error for a job that qa could not do.
    pub fn unable(message: impl Display) -> Self {
        Self { exit: Exit::UNABLE, message: message.to_string() }
    }
}

impl From<qa_archive::Error> for Failure {
    fn from(error: qa_archive::Error) -> Self {
        Self::unable(error)
    }
}

impl From<qa_coderef::Error> for Failure {
    fn from(error: qa_coderef::Error) -> Self {
        Self::usage(error)
    }
}

impl From<qa_runner::Error> for Failure {
    fn from(error: qa_runner::Error) -> Self {
        match error {
            qa_runner::Error::Usage(_) => Self::usage(error),
            _ => Self::unable(error),
        }
    }
}

impl From<qa_s3::Error> for Failure {
    fn from(error: qa_s3::Error) -> Self {
        Self::unable(error)
    }
}
