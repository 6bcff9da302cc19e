//! Lists the tests that a run would select.

use qa_tapj::{Sink, TestId, TestKey};

use crate::catalog::Catalog;
use crate::run::{FAILED, NO_TESTS};
use crate::session::Session;
use crate::{Config, Error, boot, conclude, load_errors};

#[derive(Clone, Debug, serde::Serialize)]
pub struct Listed {
    pub id: TestId,
    pub key: TestKey,
    pub name: String,
    pub file: String,
    pub line: Option<u32>,
    /// The test file that it runs with, which is not always the one that defines it.
    pub home: String,
}

/// Runs nothing. The sink gets only notes and the files that did not load. Also returns the exit status.
pub fn list(config: &Config, sink: &mut dyn Sink) -> Result<(Vec<Listed>, u8), Error> {
    let mut session = Session::open(config, sink)?;
    let (mut boot, loader, selected) = boot::discover(&mut session)?;
    if let Some(loader) = loader {
        conclude::dismiss(loader, &mut session);
    }
    session.ledger.show(std::mem::take(&mut boot.output));
    load_errors::report(&mut boot, &mut session.ledger);
    let status = match session.interruption {
        Some(interruption) => 128 + interruption.signal,
        None if session.ledger.tally.counts.failures() > 0 => FAILED,
        None if selected.is_empty() && !boot.is_spared => NO_TESTS,
        None => 0,
    };
    Ok((describe(selected, &session.ledger.catalog), status as u8))
}

/// In the order of their definition.
pub(crate) fn describe(mut tests: Vec<usize>, catalog: &Catalog) -> Vec<Listed> {
    catalog.sort_as_defined(&mut tests);
    let listed = tests.into_iter().map(|test| {
        let entry = catalog.get(test);
        Listed {
            id: entry.id().into(),
            key: catalog.key(test).clone(),
            name: entry.name(),
            file: entry.listing.file.clone(),
            line: Some(entry.line()).filter(|line| *line > 0),
            home: entry.listing.home.clone(),
        }
    });
    listed.collect()
}
