//! Finds files by walking folders.

use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::Globs;
use crate::Error;

pub(super) const DEFAULT_FOLDER: &str = "test";
pub(super) const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// What `rails test` leaves out.
const RAILS_EXCLUSIONS: [&str; 3] = ["test/system/", "test/dummy/", "test/fixtures/"];
/// An app, and an engine or plugin.
const RAILS_SIGNS: [&str; 2] = ["config/application.rb", "test/dummy/config/application.rb"];

/// Whether a bare test id finds this file in any project, Rails or not.
pub(crate) fn is_found_by_default(file: &str) -> bool {
    Path::new(file).starts_with(DEFAULT_FOLDER) && is_test_file(file) && !is_left_out_by_rails(file)
}

/// The files that Minitest or test-unit run with no arguments.
pub(super) fn default_files(project: &Path) -> Vec<String> {
    let (mut files, is_rails) = (files_for_ids(project), is_rails(project));
    files.retain(|file| !is_rails || file.ends_with("_test.rb"));
    files
}

/// The files in which to look for a test that is named without one.
pub(super) fn files_for_ids(project: &Path) -> Vec<String> {
    let (mut files, is_rails) = (test_files(DEFAULT_FOLDER, project), is_rails(project));
    files.retain(|file| !(is_rails && is_left_out_by_rails(file)));
    files
}

pub(crate) fn is_rails(project: &Path) -> bool {
    RAILS_SIGNS.iter().any(|sign| project.join(sign).is_file())
}

fn is_left_out_by_rails(file: &str) -> bool {
    RAILS_EXCLUSIONS.iter().any(|folder| file.starts_with(folder))
}

fn is_test_file(path: &str) -> bool {
    let name = path.rsplit('/').next().and_then(|name| name.strip_suffix(".rb")).unwrap_or_default();
    ["test_", "test-"].iter().any(|prefix| name.starts_with(prefix))
        || ["_test", "-test"].iter().any(|suffix| name.ends_with(suffix))
}

pub(super) fn test_files(folder: &str, project: &Path) -> Vec<String> {
    walk(folder, usize::MAX, project)
        .filter(|path| is_test_file(path) && project.join(path).is_file())
        .collect()
}

/// The files and folders that a glob matches, for when the shell has not expanded it.
pub(super) fn expand(pattern: &str, project: &Path) -> Result<Vec<String>, Error> {
    let pattern = relative(Path::new(pattern), project);
    let literal = pattern.split(GLOB_CHARACTERS).next().unwrap_or_default();
    let folder = &literal[..literal.rfind('/').map_or(0, |slash| slash + 1)];
    let depth = if pattern.contains("**") { usize::MAX } else { pattern[folder.len()..].split('/').count() };
    let glob = Globs::exact([pattern.clone()])?;
    Ok(walk(folder, depth, project).filter(|path| glob.matches(path)).collect())
}

/// Sorted as Ruby sorts paths, and without hidden files, which its globs leave out too.
pub(super) fn walk(folder: &str, depth: usize, project: &Path) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(project.join(folder)).min_depth(1).max_depth(depth).into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<String> = visible.flatten().map(|entry| relative(entry.path(), project)).collect();
    paths.sort();
    paths.into_iter()
}

/// With no `.` or `..`, and relative to the project if it lies within: the form in which Ruby reports files.
pub(super) fn relative(path: &Path, project: &Path) -> String {
    let mut clean = PathBuf::new();
    for component in project.join(path).components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            component => clean.push(component),
        }
    }
    if !clean.starts_with(project) {
        // The project may have been named through a symbolic link.
        clean = clean.canonicalize().ok().filter(|real| real.starts_with(project)).unwrap_or(clean);
    }
    match clean.strip_prefix(project).unwrap_or(&clean).to_string_lossy().as_ref() {
        "" => ".".to_owned(),
        path => path.to_owned(),
    }
}
