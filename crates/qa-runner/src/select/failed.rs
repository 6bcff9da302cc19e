//! Narrows a run to the tests that failed in an earlier one.

use std::collections::{HashMap, HashSet};

use qa_suite::{Framework, IdSyntax};
use qa_tapj::{Kind, TestKey};

use crate::catalog::Catalog;
use crate::config::EarlierFailure;

/// Keeps those of the suite's `files` that must be loaded to find `failures`.
pub(super) fn narrow_files(files: &mut Vec<String>, failures: &[EarlierFailure], framework: Framework) {
    // With other ids, a result names the file that defines the method, which any other may inherit.
    let names_its_file = |failed: &EarlierFailure| {
        failed.kind == Kind::Load || framework.facts().id_syntax == IdSyntax::Position
    };
    if failures.iter().all(names_its_file) && !may_concern_all(failures, files) {
        let wanted: HashSet<&str> = failures.iter().filter_map(EarlierFailure::test_file).collect();
        files.retain(|file| wanted.contains(file.as_str()));
    }
}

/// Keeps the selected tests that are among `failures`. A file that did not load runs as a whole, and so does
/// one whose failed test has since been renamed.
pub(super) fn narrow_tests(
    selected: &mut Vec<usize>,
    failures: &[EarlierFailure],
    files: &[String],
    catalog: &Catalog,
) {
    if may_concern_all(failures, files) {
        return;
    }
    let mut lost: HashMap<&TestKey, &EarlierFailure> =
        failures.iter().map(|failed| (&failed.key, failed)).collect();
    let found: HashSet<usize> =
        (0..catalog.len()).filter(|test| lost.remove(catalog.key(*test)).is_some()).collect();
    let whole: HashSet<&str> = lost.into_values().filter_map(EarlierFailure::test_file).collect();
    selected.retain(|test| {
        let group = catalog.get(*test).group;
        found.contains(test)
            || whole.contains(group.test_file.as_str())
            || whole.contains(group.file.as_str())
    });
}

/// Whether a failure may concern every test, as that of a hook or a helper does.
fn may_concern_all(failures: &[EarlierFailure], files: &[String]) -> bool {
    failures.iter().any(|failed| match failed.kind {
        Kind::Test => false,
        Kind::Hook => true,
        Kind::Load => {
            let is_test_file = |name: &String| {
                files.contains(name) || name.ends_with("_spec.rb") || name.ends_with("_test.rb")
            };
            !failed.file.as_ref().is_some_and(|file| file == failed.id.as_str() && is_test_file(file))
        }
    })
}
