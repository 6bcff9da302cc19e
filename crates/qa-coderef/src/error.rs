//! Why the state of a project could not be read.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(
        "{} holds more than {limit} files that git does not know; list them in .gitignore, or pass --suite-coderef",
        path.display()
    )]
    TooManyFiles { path: PathBuf, limit: usize },
    #[error("cannot compare with {reference}: {problem}")]
    Incomparable { reference: String, problem: String },
}
