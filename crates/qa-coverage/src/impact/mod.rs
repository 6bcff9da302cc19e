//! Finds the tests that changed files affect. Wherever there is doubt, more tests are selected.

mod analysis;
mod change;
mod edit;
mod files;
mod load_effects;
mod memoized;
mod unseen;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use self::analysis::ImpactAnalysis;
use self::change::ChangedFile;
pub use self::change::{Baseline, Change, PreviousContent};
use self::unseen::OutsideUse;
use crate::index::CoverageIndex;
use crate::layout::{self, mentions, parallel_tests, read_source};
use crate::selection::AffectedTests;
use crate::syntax::Syntax;

/// Selects the tests that `changes` affect. There is no `baseline` if the user named the files.
pub fn select(
    project: &Path,
    index: &CoverageIndex,
    changes: &[Change],
    baseline: Option<Baseline<'_>>,
) -> AffectedTests {
    let is_reported: HashSet<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let is_unseen = |path: &str| {
        let is_hidden = || baseline.as_ref().is_some_and(|baseline| !(baseline.is_watched)(path));
        !is_reported.contains(path) && (layout::is_outside(path) || is_hidden())
    };
    let unseen_changes = unseen::changed_sources(project, index, &is_unseen);
    let changes = || changes.iter().chain(&unseen_changes);

    let tests = || index.maps.iter().flat_map(|indexed| &indexed.map.tests);
    let mut selection = AffectedTests {
        basis: baseline.as_ref().map(|baseline| format!(" since {}", baseline.reference)).unwrap_or_default(),
        changed_files: changes().map(|change| change.path.clone()).collect(),
        mapped: (!index.is_empty()).then(|| tests().map(|test| test.key.clone()).collect()),
        ..AffectedTests::default()
    };
    let test_files: HashSet<&str> = tests().map(|test| test.test_file.as_str()).collect();
    let code = LazyCell::new(|| {
        let files = layout::ruby_files(project, "");
        files.iter().filter_map(|path| read_source(project, path)).collect::<Vec<_>>()
    });

    if let Some(path) = unseen::changed_input(project, index, &is_unseen) {
        selection.changed_files.push(path.to_owned());
        selection.select_all(format!(
            "{path}, which the suite loads or reads, has changed since the coverage map was made"
        ));
        return selection;
    }

    let outside_use = LazyCell::new(|| OutsideUse::of(project, index).filter(|_| baseline.is_some()));
    // The maps cannot tell what these tests read.
    let has_opaque_tests = tests().any(|test| test.skipped || test.spawned);
    let is_loaded = |path: &str| index.maps.iter().any(|indexed| indexed.map.files.contains_key(path));
    let mut edits = Vec::new();
    for Change { path, earlier } in changes() {
        let is_test =
            test_files.contains(path.as_str()) || layout::is_named_as_test(path) && !is_loaded(path);
        let is_new = matches!(earlier, PreviousContent::Absent);
        let doubt = if layout::is_outside(path) && !test_files.contains(path.as_str()) {
            selection.has_code_changes |= !layout::is_prose(path) || has_opaque_tests;
            let is_named = || code.iter().any(|source| mentions(source, layout::name(path)).next().is_some());
            let may_matter = match &*outside_use {
                Some(used) => {
                    used.may_include(path)
                        || (!layout::is_ruby(path) && !layout::is_prose(path) && is_named())
                }
                None => !layout::is_prose(path) || !index.is_empty() || is_named(),
            };
            may_matter.then_some("lies outside the project, and the suite may load or read it")
        } else if layout::is_bystander(path, is_new) {
            selection.has_code_changes |= has_opaque_tests && !is_new;
            match may_be_accessed(project, index, path, is_new) {
                true => Some("is not Ruby, and the suite may read it"),
                false => code
                    .iter()
                    .any(|source| names_file(source, path))
                    .then_some("is not Ruby, and the code names it"),
            }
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

/// Whether a map has the suite reading `path` or noticing that it came or went, or is too old to tell.
fn may_be_accessed(project: &Path, index: &CoverageIndex, path: &str, is_new: bool) -> bool {
    let came_or_went = is_new || !project.join(path).exists();
    index.maps.iter().any(|indexed| match &indexed.map.accesses {
        None => !is_new,
        Some(accesses) => {
            // A gemspec lists every file as the suite loads.
            let is_of_a_test = |segment: &u32| !indexed.map.tests_of(*segment).is_empty();
            let is_listed =
                || accesses.listings_of(path).any(|listing| listing.segments.iter().any(is_of_a_test));
            accesses.read.contains(path)
                || (came_or_went && (accesses.probed.contains_key(path) || is_listed()))
        }
    })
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
