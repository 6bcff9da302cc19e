//! Why a stream could not be read.

use std::io;

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ReadError {
    /// The number of the line, from 1.
    pub line: u64,
    pub cause: ReadCause,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadCause {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The stream stops within a line, as when its writer was killed. Every event before that line is sound.
    #[error("the stream stops in the middle of this line")]
    Cut,
    #[error("{0}")]
    Invalid(String),
}

pub(super) fn invalid(cause: impl Into<String>) -> ReadCause {
    ReadCause::Invalid(cause.into())
}

pub(super) fn typed<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, ReadCause> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().next() {
        Some(_) => invalid(format!("in the {what}, {error}")),
        None => invalid(format!("in the {what}: {}", error.inner())),
    })
}
