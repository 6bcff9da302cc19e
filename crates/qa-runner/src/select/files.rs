//! Finds files by walking folders.

use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

/// The Ruby files in a folder, at any depth.
pub(super) fn ruby_files(folder: &str, project: &Path) -> impl Iterator<Item = String> {
    walk(folder, usize::MAX, project).filter(|path| path.ends_with(".rb") && project.join(path).is_file())
}

/// The paths under `folder`, sorted as Ruby sorts them. Hidden files are left out, as Ruby's globs leave them
/// out.
pub(super) fn walk(folder: &str, depth: usize, project: &Path) -> std::vec::IntoIter<String> {
    let entries = WalkDir::new(project.join(folder)).min_depth(1).max_depth(depth).into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<String> = visible.flatten().map(|entry| relative(entry.path(), project)).collect();
    paths.sort();
    paths.into_iter()
}

/// A path in the form in which Ruby reports files: with no `.` or `..`, and relative to the project if it
/// lies within.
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
