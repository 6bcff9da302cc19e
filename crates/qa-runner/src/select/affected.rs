//! Narrows the selected tests to those that a change affects.

use qa_coverage::{AffectedTests, Candidate};

use crate::catalog::Catalog;

/// Drops the tests that are not affected, and returns a note that says what was left out.
pub(super) fn narrow(selected: &mut Vec<usize>, affected: &AffectedTests, catalog: &Catalog) -> String {
    let (before, mut reasons) = (selected.len(), Vec::new());
    selected.retain(|&test| {
        let entry = catalog.get(test);
        let (file, home) = (&entry.group.file, &entry.group.test_file);
        let reason = affected.reason(&Candidate { key: catalog.key(test), file, line: entry.line(), home });
        reason.map(|reason| reasons.push(reason)).is_some()
    });
    affected.explain(&reasons, before - reasons.len())
}
