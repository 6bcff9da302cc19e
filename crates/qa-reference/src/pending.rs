//! Finds the results that tests saved beside their references.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use qa_command::Failure;
use walkdir::{DirEntry, WalkDir};

const FOLDER: &str = "references";
const SUFFIX: &str = ".tsv.new";
/// The folders of third-party code, which are not searched.
const NOT_SEARCHED: [&str; 2] = ["node_modules", "vendor"];

pub(crate) struct PendingResult {
    /// The reference's name, as the test gave it.
    pub(crate) name: String,
    pub(crate) reference: PathBuf,
    pub(crate) result: PathBuf,
}

/// Finds the pending results that `names` pick, or all of them if there are no names.
pub(crate) fn find(names: &[String]) -> Result<Vec<PendingResult>, Failure> {
    let entries = WalkDir::new(".").sort_by_file_name().into_iter().filter_entry(is_searched);
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    let mut all: Vec<_> =
        files.filter_map(|entry| PendingResult::at(entry.path().strip_prefix(".").ok()?)).collect();
    if let Some(unknown) = names.iter().find(|name| !all.iter().any(|pending| pending.answers_to(name))) {
        let advice = if all.is_empty() {
            "Run its test first."
        } else {
            "`qa accept --dry-run` lists those that have one."
        };
        return Err(Failure::usage(format!("{unknown} has no result waiting to be accepted. {advice}")));
    }
    all.retain(|pending| names.is_empty() || names.iter().any(|name| pending.answers_to(name)));
    Ok(all)
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_in_tests =
        || entry.path().iter().any(|part| [FOLDER, "test", "spec"].iter().any(|own| part == *own));
    entry.depth() == 0 || !(name.starts_with('.') || (NOT_SEARCHED.contains(&&*name) && !is_in_tests()))
}

impl PendingResult {
    fn at(result: &Path) -> Option<Self> {
        let stem = result.to_str()?.strip_suffix(SUFFIX)?;
        let name = format!("/{stem}").split_once(&format!("/{FOLDER}/"))?.1.to_owned();
        Some(Self { name, reference: result.with_extension(""), result: result.to_owned() })
    }

    fn answers_to(&self, word: &str) -> bool {
        let full = |path: &Path| std::path::absolute(path).unwrap_or_default();
        let is_path = |file: &PathBuf| full(file).starts_with(full(Path::new(word)));
        !word.is_empty()
            && (Path::new(&self.name).starts_with(word)
                || [&self.reference, &self.result].into_iter().any(is_path))
    }

    /// Returns whether the reference is newer than the result. After a pull or an edit, accepting the result
    /// would undo that change.
    pub(crate) fn is_stale(&self) -> bool {
        let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let changed = modified(&self.reference);
        // One that another clock dated in the future would outdate every result.
        changed > modified(&self.result) && changed <= Some(SystemTime::now())
    }
}
