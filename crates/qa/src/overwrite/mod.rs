//! The one rule for every file that a command writes: an output replaces only an earlier output of its kind.

mod file;
mod kind;
mod place;

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use qa_archive::Archive;
use qa_command::{Failure, HOME, within_project, working_folder};
use qa_quarantine::QUARANTINE_FILE;
use qa_suite::layout::{is_fixture, is_test_folder, split_after_file};

pub(crate) use self::file::OutputFile;
pub(crate) use self::kind::OutputKind;
pub(crate) use self::place::is_same_file;
use self::place::{is_stream, resolve};

/// How much of a file is read to tell its kind.
const HEAD_BYTES: u64 = 256 << 10;
/// The files that Ruby's tools, git or qa would read if they were there.
const SETTINGS_FILES: [&str; 8] = [
    "qa.toml",
    ".rspec",
    ".rspec-local",
    "Gemfile",
    "Gemfile.lock",
    "Rakefile",
    ".gitignore",
    QUARANTINE_FILE,
];
const RUBY_EXTENSIONS: [&str; 4] = ["rb", "rake", "gemspec", "ru"];

/// The outputs of one command, each of which is checked against the disk and against the others.
pub(crate) struct OutputPaths {
    archive: Option<PathBuf>,
    taken: Vec<PathBuf>,
}

impl OutputPaths {
    /// `archive` is the folder of the command's archive, if it has one.
    pub(crate) fn new(archive: Option<&Path>) -> Self {
        Self { archive: archive.map(resolve), taken: Vec::new() }
    }

    /// Takes a path for an output, or refuses it. Nothing is written.
    pub(crate) fn add(&mut self, path: &Path, kind: OutputKind) -> Result<(), Failure> {
        if is_stream(path) {
            return Ok(());
        }
        let (place, shown) = (resolve(path), path.display());
        let clashes = |other: &PathBuf| {
            is_same_file(other, &place) || other.starts_with(&place) || place.starts_with(other)
        };
        if self.taken.iter().any(clashes) {
            return Err(Failure::usage(format!("{shown} is named for two outputs")));
        }
        if let Some(what) = self.reserved_as(&place).map(str::to_owned).or_else(|| occupied_by(&place, kind))
        {
            let output = kind.description();
            return Err(Failure::usage(format!("will not write {output} to {shown}, which is {what}")));
        }
        self.taken.push(place);
        Ok(())
    }

    /// What a path is kept for, whether or not anything is there yet.
    fn reserved_as(&self, place: &Path) -> Option<&'static str> {
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        let homes = || self.archive.iter().cloned().chain([resolve(Path::new(HOME))]);
        let is_archive =
            name.strip_prefix(Archive::FILE).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
                || homes().any(|home| is_same_file(&home.join(Archive::FILE), place));
        let is_own = |home: PathBuf| {
            (home.starts_with(place) && !place.is_dir())
                || ["compiled", "leftovers.json"].iter().any(|own| place.starts_with(home.join(own)))
        };
        if is_archive {
            Some("the archive itself. Name another file.")
        } else if homes().any(is_own) {
            Some("where qa keeps its own files. Name another file.")
        } else if is_ruby(Path::new(split_after_file(&name).0)) {
            Some("a place for Ruby code. If it is a target, the flag before it lacks its file.")
        } else if SETTINGS_FILES.contains(&name.as_ref()) {
            Some("a file of settings. Name another file.")
        } else if place.iter().any(|part| part == ".git") {
            Some("one of git's own files. Name another file.")
        } else {
            None
        }
    }
}

/// Refuses a folder for outputs that is a file, or a folder of tests.
pub(crate) fn check_folder(flag: &str, folder: &Path) -> Result<(), Failure> {
    let place = resolve(folder);
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    let what = match place.metadata() {
        Ok(_) if holds_tests(&place) => "holds tests",
        Ok(found) if !found.is_dir() => "is a file",
        Err(_) if is_ruby(Path::new(split_after_file(&name).0)) => "names Ruby code",
        _ => return Ok(()),
    };
    Err(Failure::usage(format!(
        "{flag} needs a folder for its files, but {} {what}. If that is a target, the flag lacks its folder.",
        folder.display()
    )))
}

fn is_ruby(path: &Path) -> bool {
    path.extension().is_some_and(|extension| RUBY_EXTENSIONS.iter().any(|ruby| extension == *ruby))
}

/// Whether the path is a folder with Ruby files, in the project's `test` or `spec`.
fn holds_tests(place: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(place).min_depth(1).into_iter().flatten();
    in_project(place).is_some_and(|path| path.split('/').any(is_test_folder))
        && entries.any(|entry| is_ruby(entry.path()))
}

fn in_project(place: &Path) -> Option<String> {
    Some(within_project(place, &working_folder().ok()?)).filter(|path| !path.starts_with('/'))
}

/// What the file at `place` is, unless an output of this kind may replace it.
fn occupied_by(place: &Path, kind: OutputKind) -> Option<String> {
    let found = fs::metadata(place).ok().filter(|found| !found.is_dir())?;
    let mut head = Vec::new();
    let is_read = File::open(place).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok();
    let is_tracked = || {
        let (folder, name) = (place.parent().unwrap_or(place), place.file_name().unwrap_or_default());
        qa_coderef::tracked_files(folder).iter().any(|file| file == name)
    };
    let is_in_fixtures =
        in_project(place).is_some_and(|path| path.split('/').any(is_test_folder) && is_fixture(&path));
    let is_empty = found.is_file() && found.len() == 0 || is_read && head.trim_ascii().is_empty();
    let is_hidden = place.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if !is_empty && !kind.matches(&String::from_utf8_lossy(&head)) {
        Some(format!("not {}. Name another file, or delete this one.", kind.description()))
    } else if is_empty && found.nlink() > 1 {
        Some("a hard link to another file. Name another file.".to_owned())
    } else if (is_in_fixtures || (is_empty && is_hidden)) && is_tracked() {
        Some("a file of the project that git tracks. Name another file.".to_owned())
    } else {
        None
    }
}
