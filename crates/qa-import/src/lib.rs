//! Reads the results that other tools wrote as qa's events.
//!
//! [`Import::scan`] reads every file once, to check it and to learn its time and identity, and keeps only
//! that. [`Run::replay`] reads a run's files again and feeds its events to a [`qa_tapj::Sink`]. So one file
//! is in memory at a time, and a bad file is known before anything is recorded.
//!
//! ```no_run
//! use qa_import::{Import, Options};
//!
//! let import = Import::scan(&["reports".into()], &Options::default(), |_done, _total| {});
//! for problem in import.errors.iter().chain(&import.warnings) {
//!     eprintln!("{problem}");
//! }
//! for run in &import.runs {
//!     // An archive that already has `run.suite().run` can skip this run.
//!     let mut events = Vec::new();
//!     run.replay(&mut events)?;
//! }
//! # Ok::<(), qa_import::ReplayError>(())
//! ```

mod find;
mod junit;
mod naming;
mod part;
mod problem;
mod report;
mod run;
mod tapj;

use std::collections::HashSet;
use std::path::PathBuf;

pub use problem::Problem;
pub use run::{ReplayError, Run};

use part::Part;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// All the reports are one build's.
    pub one_run: bool,
    /// Replaces the label that a report has.
    pub label: Option<String>,
    /// Replaces the coderef that a report has.
    pub coderef: Option<String>,
}

/// What some files and folders hold.
#[derive(Debug, Default)]
pub struct Import {
    /// Oldest first, each id once.
    pub runs: Vec<Run>,
    /// SQLite files, of which only the first bytes were read. They may be other programs' databases.
    pub archives: Vec<PathBuf>,
    /// The bad files. Nothing of them is in `runs`.
    pub errors: Vec<Problem>,
    /// What the user should know, though the import succeeds: a file passed over, a value not understood.
    pub warnings: Vec<Problem>,
    /// How many reports were left out as copies of others in this import.
    pub copies: usize,
}

impl Import {
    /// `progress` is told how many reports have been read, and of how many.
    pub fn scan(paths: &[PathBuf], options: &Options, mut progress: impl FnMut(usize, usize)) -> Self {
        let mut import = Self::default();
        let files = find::reports(paths, &mut import);
        let mut parts = Vec::new();
        for (done, file) in files.iter().enumerate() {
            progress(done, files.len());
            match Part::scan(&file.path, &mut import.warnings) {
                Ok(found) => parts.extend(found),
                // A build's folder holds other XML too, such as coverage.
                Err(fault) if fault.is_foreign() && !file.named => {
                    import.warnings.push(fault.at(&file.path).adding("passed over"));
                }
                Err(fault) => import.errors.push(fault.at(&file.path)),
            }
        }
        progress(files.len(), files.len());

        let found = parts.len();
        let mut parts = without_copies(parts);
        import.copies = found - parts.len();
        parts.sort_by_key(|part| part.suite.start);
        if !options.one_run {
            import.runs =
                parts.into_iter().map(|part| Run::of(vec![part], options, &mut import.warnings)).collect();
        } else if !parts.is_empty() {
            import.runs.push(Run::of(parts, options, &mut import.warnings));
        }
        import
    }
}

/// Of several copies it keeps a whole one, and then the oldest, whose time is nearest to the build's.
fn without_copies(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by_key(|part| (part.cut, part.suite.start));
    let mut seen = HashSet::new();
    parts.retain(|part| seen.insert(part.suite.run.clone()));
    parts
}
