//! Narrows the selected tests to those that a change affects, and says what was left out.

use qa_coverage::Candidate;
use qa_tapj::NoteKind;

use crate::session::Session;

pub(crate) fn narrow(selected: &mut Vec<usize>, session: &mut Session<'_>) {
    let Some(selection) = session.config.affected.as_ref().filter(|_| !selected.is_empty()) else { return };
    let (catalog, before) = (&session.ledger.catalog, selected.len());
    let mut reasons = Vec::new();
    selected.retain(|&test| {
        let entry = catalog.get(test);
        let (file, home) = (&entry.listing.file, &entry.listing.home);
        let reason = selection.reason(&Candidate { key: catalog.key(test), file, line: entry.line(), home });
        reason.map(|reason| reasons.push(reason)).is_some()
    });
    session.ledger.note(NoteKind::Info, selection.explain(&reasons, before - reasons.len()));
}
