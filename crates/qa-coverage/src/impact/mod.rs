//! Finds the tests that changed files affect. Wherever there is doubt, more tests are selected.

mod analysis;
mod change;
mod edit;
mod files;
mod load_effects;
mod memoized;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use self::analysis::ImpactAnalysis;
use self::change::ChangedFile;
pub use self::change::{Change, PreviousContent};
use crate::index::CoverageIndex;
use crate::layout::{self, mentions, parallel_tests, read_source};
use crate::selection::AffectedTests;
use crate::syntax::Syntax;

/// Selects the tests that `changes` affect. `since` names the commit with which the files were compared, if
/// any.
pub fn select(
    project: &Path,
    index: &CoverageIndex,
    changes: &[Change],
    since: Option<&str>,
) -> AffectedTests {
    let tests = || index.maps.iter().flat_map(|indexed| &indexed.map.tests);
    let mapped = (!index.is_empty()).then(|| tests().map(|test| test.key.clone()).collect());
    let basis = since.map(|reference| format!(" since {reference}")).unwrap_or_default();
    let mut selection =
        AffectedTests { basis, changed_files: changes.len(), mapped, ..AffectedTests::default() };
    let test_files: HashSet<&str> = tests().map(|test| test.test_file.as_str()).collect();
    let code = LazyCell::new(|| {
        let files = layout::ruby_files(project, "");
        files.iter().filter_map(|path| read_source(project, path)).collect::<Vec<_>>()
    });

    // Git does not report changes to files outside the project.
    let is_outside = |path: &str| Path::new(path).is_absolute();
    if let Some(path) = index.maps.first().and_then(|indexed| indexed.map.inputs.changed(project, is_outside))
    {
        selection.select_all(format!(
            "{path}, which the suite loads, has changed since the coverage map was made"
        ));
        return selection;
    }

    let is_loaded = |path: &str| index.maps.iter().any(|indexed| indexed.map.files.contains_key(path));
    let mut edits = Vec::new();
    for Change { path, earlier } in changes {
        let is_test =
            test_files.contains(path.as_str()) || layout::is_named_as_test(path) && !is_loaded(path);
        let doubt = if layout::is_bystander(path, matches!(earlier, PreviousContent::Absent)) {
            code.iter().any(|source| names_file(source, path)).then_some("is not Ruby, and the code names it")
        } else if !layout::is_ruby(path) {
            Some("is not a Ruby source file, so any test may depend on it")
        } else if !is_test && layout::is_among_tests(path) {
            Some("is a helper, so any test may depend on it")
        } else {
            let before = match earlier {
                PreviousContent::Absent => Some(String::new()),
                PreviousContent::Bytes(bytes) => Some(layout::decode(bytes)),
                PreviousContent::Unknown => None,
            };
            edits.push(ChangedFile {
                path,
                before,
                now: read_source(project, path).unwrap_or_default(),
                is_test,
            });
            None
        };
        if let Some(doubt) = doubt {
            selection.select_all(format!("{path} {doubt}"));
            return selection;
        }
    }
    for edit in &edits {
        if index.is_empty() {
            guess(project, edit, &mut selection);
        } else if !edit.is_test && !is_loaded(edit.path) {
            selection.add_parallel(parallel_tests(project, edit.path), edit.path);
        }
    }
    let edited: HashSet<&str> = edits.iter().map(|edit| edit.path).collect();
    let mut analyses: Vec<_> = index
        .maps
        .iter()
        .map(|indexed| ImpactAnalysis::new(project, indexed, &test_files, &edited))
        .collect();
    for analysis in &mut analyses {
        analysis.examine(&edits, &mut selection);
    }
    if selection.has_code_changes {
        for analysis in analyses {
            analysis.finish(&edits, &mut selection);
        }
    }
    selection
}

/// Selects tests by the naming convention alone, for a project that has no map.
fn guess(
    project: &Path,
    ChangedFile { path, before, now, is_test }: &ChangedFile<'_>,
    selection: &mut AffectedTests,
) {
    selection.has_code_changes = true;
    if *is_test {
        let versions = [now].into_iter().chain(before);
        if !now.is_empty() && !versions.into_iter().any(|source| Syntax::parse(source).has_tests()) {
            selection.select_all(format!("{path} may be a helper, so any test may depend on it"));
        }
        selection.files.insert((*path).to_owned(), format!("in {path}, which has changed").into());
        return;
    }
    let tests = parallel_tests(project, path);
    if tests.is_empty() || !layout::is_source(path) {
        selection.select_all(format!(
            "no coverage map or parallel test file allows a guess at what {path} affects"
        ));
    }
    selection.add_parallel(tests, path);
}

/// Whether `source` refers to `path` by its name, or by a glob of its folder or its extension.
fn names_file(source: &str, path: &str) -> bool {
    let name = layout::name(path);
    let glob = name.rsplit_once('.').map(|(_, extension)| format!("*.{extension}"));
    let folder = path.split_once('/').map(|(folder, _)| format!("{folder}/*"));
    [Some(name.to_owned()), glob, folder].iter().flatten().any(|word| mentions(source, word).next().is_some())
}
