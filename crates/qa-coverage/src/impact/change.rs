//! The changed files that an impact analysis starts from.

/// A file that has changed, by its path within the project. It may be gone.
pub struct Change {
    pub path: String,
    pub earlier: PreviousContent,
}

/// What a file held before it changed.
pub enum PreviousContent {
    Absent,
    Bytes(Vec<u8>),
    /// Any of the file may have changed.
    Unknown,
}

/// A changed source or test file. A map says nothing about other kinds of file.
pub(super) struct ChangedFile<'a> {
    pub(super) path: &'a str,
    /// The text before the change: empty if there was no file, and `None` if it is unknown.
    pub(super) before: Option<String>,
    /// The current text, which is empty if the file is gone.
    pub(super) now: String,
    pub(super) is_test: bool,
}
