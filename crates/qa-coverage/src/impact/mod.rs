//! From changed files to the tests that they affect. Wherever there is doubt, more tests are selected.

mod edit;
mod inquiry;
mod kept;
mod leaks;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use self::inquiry::Inquiry;
use crate::layout::{self, mentions, parallel_tests, read_source};
use crate::syntax::Syntax;
use crate::{Atlas, Selection};

/// A file that has changed, by its path within the project. It may be gone.
pub struct Change {
    pub path: String,
    pub earlier: Earlier,
}

pub enum Earlier {
    Absent,
    Bytes(Vec<u8>),
    /// Any of the file may have changed.
    Unknown,
}

/// A changed source or test file, which is all that a map can say anything about.
struct Edited<'a> {
    path: &'a str,
    /// Empty if there was no file, and None if unknown.
    before: Option<String>,
    /// Empty if it is gone.
    now: String,
    is_test: bool,
}

/// `since` names the commit with which the files were compared, if any.
pub fn select(project: &Path, atlas: &Atlas, changes: &[Change], since: Option<&str>) -> Selection {
    let tests = || atlas.sheets.iter().flat_map(|sheet| &sheet.map.tests);
    let mapped = (!atlas.is_empty()).then(|| tests().map(|test| test.key.clone()).collect());
    let basis = since.map(|reference| format!(" since {reference}")).unwrap_or_default();
    let mut selection = Selection { basis, changed_files: changes.len(), mapped, ..Selection::default() };
    let homes: HashSet<&str> = tests().map(|test| test.home.as_str()).collect();
    let code = LazyCell::new(|| {
        let files = layout::ruby_files(project, "");
        files.iter().filter_map(|path| read_source(project, path)).collect::<Vec<_>>()
    });

    // Git has said nothing of these.
    let is_outside = |path: &str| Path::new(path).is_absolute();
    if let Some(path) = atlas.sheets.first().and_then(|sheet| sheet.map.inputs.changed(project, is_outside)) {
        selection
            .widen(format!("{path}, which the suite loads, has changed since the coverage map was made"));
        return selection;
    }

    let is_loaded = |path: &str| atlas.sheets.iter().any(|sheet| sheet.map.files.contains_key(path));
    let mut edits = Vec::new();
    for Change { path, earlier } in changes {
        let is_test = homes.contains(path.as_str()) || layout::is_named_as_test(path) && !is_loaded(path);
        let doubt = if layout::is_bystander(path, matches!(earlier, Earlier::Absent)) {
            code.iter().any(|source| names_file(source, path)).then_some("is not Ruby, and the code names it")
        } else if !layout::is_ruby(path) {
            Some("is not a Ruby source file, so any test may depend on it")
        } else if !is_test && layout::is_among_tests(path) {
            Some("is a helper, so any test may depend on it")
        } else {
            let before = match earlier {
                Earlier::Absent => Some(String::new()),
                Earlier::Bytes(bytes) => Some(layout::decode(bytes)),
                Earlier::Unknown => None,
            };
            edits.push(Edited { path, before, now: read_source(project, path).unwrap_or_default(), is_test });
            None
        };
        if let Some(doubt) = doubt {
            selection.widen(format!("{path} {doubt}"));
            return selection;
        }
    }
    for edit in &edits {
        if atlas.is_empty() {
            guess(project, edit, &mut selection);
        } else if !edit.is_test && !is_loaded(edit.path) {
            selection.add_parallel(parallel_tests(project, edit.path), edit.path);
        }
    }
    let edited: HashSet<&str> = edits.iter().map(|edit| edit.path).collect();
    let mut inquiries: Vec<_> =
        atlas.sheets.iter().map(|sheet| Inquiry::new(project, sheet, &homes, &edited)).collect();
    inquiries.iter_mut().for_each(|inquiry| inquiry.examine(&edits, &mut selection));
    if selection.is_stirred {
        inquiries.into_iter().for_each(|inquiry| inquiry.conclude(&edits, &mut selection));
    }
    selection
}

/// With no map, there is only the convention.
fn guess(project: &Path, Edited { path, before, now, is_test }: &Edited<'_>, selection: &mut Selection) {
    selection.is_stirred = true;
    if *is_test {
        let versions = [now].into_iter().chain(before);
        if !now.is_empty() && !versions.into_iter().any(|source| Syntax::parse(source).has_tests()) {
            selection.widen(format!("{path} may be a helper, so any test may depend on it"));
        }
        selection.files.insert((*path).to_owned(), format!("in {path}, which has changed").into());
        return;
    }
    let tests = parallel_tests(project, path);
    if tests.is_empty() || !layout::is_source(path) {
        selection
            .widen(format!("no coverage map or parallel test file allows a guess at what {path} affects"));
    }
    selection.add_parallel(tests, path);
}

/// By its name, or by a glob of its folder or its extension.
fn names_file(source: &str, path: &str) -> bool {
    let name = layout::name(path);
    let glob = name.rsplit_once('.').map(|(_, extension)| format!("*.{extension}"));
    let folder = path.split_once('/').map(|(folder, _)| format!("{folder}/*"));
    [Some(name.to_owned()), glob, folder].iter().flatten().any(|word| mentions(source, word).next().is_some())
}

impl Selection {
    fn add_parallel(&mut self, tests: Vec<String>, source: &str) {
        for test in tests {
            self.files.entry(test).or_insert_with(|| format!("on the path parallel to {source}").into());
        }
    }

    fn widen(&mut self, reason: String) {
        self.is_stirred = true;
        self.everything.get_or_insert(reason.into());
    }
}
