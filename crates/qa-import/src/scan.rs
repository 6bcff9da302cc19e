//! Checks the files to import, and groups their reports into runs.

use std::path::PathBuf;

use itertools::Itertools;

use crate::find;
use crate::problem::FileProblem;
use crate::run::{ImportedRun, Options};
use crate::scanned::ScannedReport;

/// The runs, archives and problems that a scan found in some files and folders.
#[derive(Debug, Default)]
pub struct Import {
    /// The runs, oldest first, with each id once.
    pub runs: Vec<ImportedRun>,
    /// SQLite files, of which only the first bytes were read. They may be other programs' databases.
    pub archives: Vec<PathBuf>,
    /// The bad files. None of their results is in `runs`.
    pub errors: Vec<FileProblem>,
    /// What the user should know, though the import succeeds, such as a skipped file or a value that was not
    /// understood.
    pub warnings: Vec<FileProblem>,
    /// How many reports were left out as copies of others in this import.
    pub copies: usize,
}

impl Import {
    /// Reads every report among `paths` once. `progress` is told how many reports have been read, and of how
    /// many.
    pub fn scan(paths: &[PathBuf], options: &Options, mut progress: impl FnMut(usize, usize)) -> Self {
        let mut import = Self::default();
        let files = find::reports(paths, &mut import.archives, &mut import.errors);
        let mut parts = Vec::new();
        for (done, file) in files.iter().enumerate() {
            progress(done, files.len());
            match ScannedReport::scan(&file.path, &mut import.warnings) {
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
            import.runs = parts
                .into_iter()
                .map(|part| ImportedRun::of(vec![part], options, &mut import.warnings))
                .collect();
        } else if !parts.is_empty() {
            import.runs.push(ImportedRun::of(parts, options, &mut import.warnings));
        }
        import
    }
}

/// Removes copies of the same report. It prefers a whole copy, and then the oldest, whose time is nearest to
/// the build's.
fn without_copies(parts: Vec<ScannedReport>) -> Vec<ScannedReport> {
    let preferred_first = parts.into_iter().sorted_by_key(|part| (part.cut, part.suite.start));
    preferred_first.unique_by(|part| part.suite.run.clone()).collect()
}
