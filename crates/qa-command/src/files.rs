//! Reading, writing and naming the project's files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use crate::exit::Failure;

/// Returns the folder that qa works in, which is the root of the project.
pub fn working_folder() -> Result<PathBuf, Failure> {
    std::env::current_dir()
        .map_err(|error| Failure::unable(format!("cannot find the working folder: {error}")))
}

/// Returns a path as coverage maps spell it: relative to the project if it lies within, even by way of a
/// symbolic link.
pub fn within_project(path: &Path, project: &Path) -> String {
    let mut clean = PathBuf::new();
    for component in project.join(path).components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            component => clean.push(component),
        }
    }
    let real = clean.canonicalize().ok().filter(|real| real.starts_with(project)).unwrap_or(clean);
    real.strip_prefix(project).unwrap_or(&real).to_string_lossy().into_owned()
}

/// Creates or truncates a file, and creates its folders too.
pub fn create_file(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create(path)
}

/// Returns the error for a file that could not be written.
pub fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::unable(format!("cannot write {}: {error}", path.display()))
}

/// Reads a text file that the project need not have. A missing file reads as an empty one.
pub fn read_optional(name: &str, max_mebibytes: u64) -> Result<String, Failure> {
    let (mut text, max_bytes) = (String::new(), max_mebibytes << 20);
    match File::open(name).and_then(|file| file.take(max_bytes + 1).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(text),
        Err(error) => Err(Failure::usage(format!("cannot read {name}: {error}"))),
        Ok(size) if size as u64 > max_bytes => {
            Err(Failure::usage(format!("{name} is over {max_mebibytes} MiB")))
        }
        Ok(_) => Ok(text),
    }
}
