//! The changed files that an impact analysis starts from.

/// A file that has changed, by its path within the project, or by its absolute path if it lies outside. It may be gone.
pub struct Change {
    pub path: String,
    pub earlier: PreviousContent,
}

/// The commit with which git compared the files.
pub struct Baseline<'a> {
    pub reference: &'a str,
    /// Whether git would have reported a change to this file or folder of the project.
    pub is_watched: &'a dyn Fn(&str) -> bool,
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
