//! Finds and parses the Ruby files that were named.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use qa_command::Failure;
use qa_values::Source;
use walkdir::WalkDir;

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;

/// Parses the named files and folders. It returns the sources that could be read, and an error for each of
/// the others.
pub(super) fn parse(named: &[PathBuf]) -> Result<(Vec<Source>, Vec<Failure>), Failure> {
    let mut paths = Vec::new();
    for path in named {
        paths.extend(if path.is_dir() { ruby_files_in(path)? } else { vec![path.clone()] });
    }
    let distinct = paths.iter().unique_by(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
    Ok(distinct.map(|path| parse_one(path)).partition_result())
}

fn ruby_files_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries =
        WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry));
    let mut paths: Vec<_> =
        entries.map_ok(|entry| entry.into_path()).try_collect().map_err(Failure::usage)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rb") && path.is_file());
    if paths.is_empty() {
        return Err(Failure::usage(format!("there is no .rb file in {}", folder.display())));
    }
    Ok(paths)
}

fn parse_one(path: &Path) -> Result<Source, Failure> {
    let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Failure::usage(format!("cannot read {name}: {error}"))),
        Ok(size) if size as u64 > MAX_FILE_BYTES => {
            Err(Failure::usage(format!("{name} is over 4 MiB. Leave it out.")))
        }
        Ok(_) if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") => {
            Err(Failure::usage(format!("{name} is UTF-16, which Ruby cannot run either. Save it as UTF-8.")))
        }
        Ok(_) => Source::parse(name, &String::from_utf8_lossy(&bytes)).map_err(Failure::usage),
    }
}
