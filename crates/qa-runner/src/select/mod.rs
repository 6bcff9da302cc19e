//! Which files are loaded, and which of their tests run. Nothing here starts a process.

mod affected;
mod detect;
mod discovery;
mod failed;
mod files;
mod filter;
mod globs;
mod partition;
mod shard;
mod targets;

use std::collections::HashSet;

use qa_tapj::NoteKind;

pub use self::detect::detect_framework;
pub(crate) use self::globs::Globs;
pub(crate) use self::targets::Targets;
use crate::catalog::{Catalog, Sources};
use crate::config::Config;
use crate::error::Error;

/// The test files of a suite as one boot found them.
pub(crate) struct LoadedFiles<'a> {
    /// The files that the loader was told to load. `None` if the framework never came up.
    pub(crate) files: Option<&'a [String]>,
    /// The files that killed an earlier loader, and were left out for that.
    pub(crate) crashing: &'a HashSet<String>,
    /// The files that did not load.
    pub(crate) unloaded: HashSet<&'a str>,
    pub(crate) has_errors: bool,
}

#[derive(Default)]
pub(crate) struct Selected {
    /// The selected tests, as indexes into the catalog and in its order.
    pub(crate) tests: Vec<usize>,
    /// Whether the suite has tests, but a shard, a change or the last run's failures call for none. That is
    /// no error.
    pub(crate) none_needed: bool,
    pub(crate) notes: Vec<(NoteKind, String)>,
}

/// Narrows the suite's test `files` to those that the selection needs loaded.
pub(crate) fn files_to_load(mut files: Vec<String>, config: &Config) -> Vec<String> {
    let selection = &config.selection;
    if let Some(failures) = &selection.failures {
        failed::narrow_files(&mut files, failures, config.settings.framework);
    }
    if let Some(affected) = selection.affected.as_ref().filter(|_| selection.loads_only_affected)
        && files.iter().any(|file| affected.may_include(file))
    {
        files.retain(|file| affected.may_include(file));
    }
    files
}

/// Applies each part of the selection in turn.
pub(crate) fn select(
    catalog: &Catalog,
    loaded: &LoadedFiles<'_>,
    targets: &Targets,
    config: &Config,
    sources: &mut Sources,
) -> Result<Selected, Error> {
    let (selection, files) = (&config.selection, loaded.files.unwrap_or_default());
    let mut tests = filter::matching_tests(catalog, targets, &loaded.unloaded, config, sources)?;
    let mut notes = if loaded.files.is_some() { targets.notes(catalog, config) } else { Vec::new() };
    if let Some(failures) = &selection.failures {
        failed::narrow_tests(&mut tests, failures, files, catalog);
    } else if loaded.files.is_some_and(<[_]>::is_empty) && !loaded.has_errors {
        let names = config.settings.framework.facts().default_files;
        let text = format!("found no test files. qa looks for {names}; name any others, or give a glob.");
        notes.push((NoteKind::Warning, text));
    }
    let has_tests = !tests.is_empty();
    if let Some(affected) = selection.affected.as_ref().filter(|_| has_tests) {
        notes.push((NoteKind::Info, affected::narrow(&mut tests, affected, catalog)));
    }
    if let Some(shard) = selection.shard.as_ref().filter(|_| !tests.is_empty()) {
        let files = files.iter().chain(loaded.crashing).map(String::as_str).collect();
        notes.extend(shard::narrow(&mut tests, shard, &files, catalog, &config.project));
    }
    let nothing_failed = selection.failures.as_ref().is_some_and(Vec::is_empty);
    if nothing_failed {
        notes.push((
            NoteKind::Info,
            "nothing failed in the last run, so there is nothing to rerun".to_owned(),
        ));
    }
    Ok(Selected { none_needed: nothing_failed || (has_tests && tests.is_empty()), tests, notes })
}
