//! Why a run could not take place. A failing test is no error: it is a result.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A wrong path, pattern, test id or framework flag.
    #[error("{0}")]
    Usage(String),
    /// Ruby or the framework is missing or broken.
    #[error("{0}")]
    Installation(String),
    /// The queue of a build on many machines is out of reach, or lost.
    #[error("{0}")]
    Queue(String),
    /// A Ruby process said something that qa cannot follow.
    #[error("{0}")]
    Protocol(String),
    #[error("could not {doing}: {source}")]
    System { doing: &'static str, source: io::Error },
}

impl Error {
    pub(crate) fn scratch(source: io::Error) -> Self {
        Self::System { doing: "write to the temporary folder (TMPDIR names another)", source }
    }

    pub(crate) fn system<E: Into<io::Error>>(doing: &'static str) -> impl FnOnce(E) -> Self {
        move |source| Self::System { doing, source: source.into() }
    }
}
