//! Narrows a run to the tests that failed in an earlier one.

use std::collections::{HashMap, HashSet};

use qa_tapj::{Kind, TestId, TestKey};

use crate::Framework;
use crate::catalog::Catalog;

/// A result that was a failure.
#[derive(Clone, Debug)]
pub struct Failed {
    pub key: TestKey,
    pub id: TestId,
    pub kind: Kind,
    pub file: Option<String>,
}

impl Failed {
    /// The test file that meets it again, as far as its result tells. An RSpec id begins with that.
    pub fn test_file(&self) -> Option<&str> {
        let id = self.id.as_str().trim_start_matches("./");
        match self.kind {
            Kind::Load => Some(id),
            _ => id
                .rsplit_once('[')
                .map(|(file, _)| file)
                .filter(|file| file.ends_with(".rb"))
                .or(self.file.as_deref()),
        }
    }
}

/// Keeps those of the suite's `files` that must be loaded to find `failures`.
pub(crate) fn narrow_files(files: &mut Vec<String>, failures: &[Failed], framework: Framework) {
    // Elsewhere a result names the file that defines the method, which any other may inherit.
    let names_its_file = |failed: &Failed| failed.kind == Kind::Load || framework == Framework::RSpec;
    if failures.iter().all(names_its_file) && !may_concern_all(failures, files) {
        let wanted: HashSet<&str> = failures.iter().filter_map(Failed::test_file).collect();
        files.retain(|file| wanted.contains(file.as_str()));
    }
}

/// A file that did not load runs as a whole, and so does one whose failed test has since been renamed.
pub(crate) fn narrow_tests(
    selected: &mut Vec<usize>,
    failures: &[Failed],
    files: &[String],
    catalog: &Catalog,
) {
    if may_concern_all(failures, files) {
        return;
    }
    let mut lost: HashMap<&TestKey, &Failed> = failures.iter().map(|failed| (&failed.key, failed)).collect();
    let found: HashSet<usize> =
        (0..catalog.len()).filter(|test| lost.remove(catalog.key(*test)).is_some()).collect();
    let whole: HashSet<&str> = lost.into_values().filter_map(Failed::test_file).collect();
    selected.retain(|test| {
        let listing = catalog.get(*test).listing;
        found.contains(test) || whole.contains(listing.home.as_str()) || whole.contains(listing.file.as_str())
    });
}

/// A hook or a helper may have kept any test from running.
fn may_concern_all(failures: &[Failed], files: &[String]) -> bool {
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
