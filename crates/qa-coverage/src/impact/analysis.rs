//! The state of an impact analysis against one coverage map: the tests selected so far, and why.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::index::IndexedMap;
use crate::layout::mentions;
use crate::segments::Segments;
use crate::selection::Reason;
use crate::span::Span;
use crate::syntax::ScopeKind;

pub(super) struct ImpactAnalysis<'a> {
    pub(super) project: &'a Path,
    pub(super) indexed: &'a IndexedMap,
    pub(super) test_files: &'a HashSet<&'a str>,
    pub(super) edited: &'a HashSet<&'a str>,
    pub(super) selected: BTreeMap<u32, Reason>,
    /// The reason to run all of the map's tests, if there is one.
    pub(super) all_reason: Option<Reason>,
    /// The methods and classes that have changed.
    pub(super) names: BTreeSet<String>,
    /// For each file, the changed lines that tests ran and the segments that ran them. Those tests may have
    /// left a memoized result for others.
    pub(super) executed_changes: BTreeMap<&'a str, (Vec<Span>, Segments)>,
    /// The files whose code has changed.
    pub(super) files_with_changes: BTreeSet<&'a str>,
}

impl<'a> ImpactAnalysis<'a> {
    pub(super) fn new(
        project: &'a Path,
        indexed: &'a IndexedMap,
        test_files: &'a HashSet<&'a str>,
        edited: &'a HashSet<&'a str>,
    ) -> Self {
        Self {
            project,
            indexed,
            test_files,
            edited,
            selected: BTreeMap::new(),
            all_reason: None,
            names: BTreeSet::new(),
            executed_changes: BTreeMap::new(),
            files_with_changes: BTreeSet::new(),
        }
    }

    /// Selects the tests of `segments`, and returns whether any of the segments lies outside tests.
    pub(super) fn select_segments(&mut self, segments: &Segments, reason: &str) -> bool {
        let reason: Reason = reason.into();
        for test in self.indexed.tests(segments) {
            self.selected.entry(test).or_insert_with(|| reason.clone());
        }
        segments.iter().any(|segment| self.indexed.map.tests_of(*segment).is_empty())
    }

    pub(super) fn select_all(&mut self, reason: String) {
        self.all_reason.get_or_insert(reason.into());
    }

    /// The segments that ran code with `word` in it, other than as the name in a `def`.
    pub(super) fn mentioning(&self, word: &str) -> Segments {
        let mut segments = Segments::new();
        for file in self.indexed.map.files.values() {
            for (line, text) in mentions(&file.source, word) {
                let scope = file.scopes.iter().find(|scope| scope.span.contains(&line));
                match scope.filter(|scope| scope.kind != ScopeKind::File) {
                    Some(scope) if line == *scope.span.start() && only_defines(text, word) => {}
                    Some(scope) if !scope.is_countable => segments.extend(file.segments_loading()),
                    Some(_) if file.counts(&(line..=line)) => {
                        segments.extend(file.segments_entering(&(line..=line)))
                    }
                    Some(scope) => segments.extend(file.segments_entering(&scope.span)),
                    None => segments.extend(file.segments_loading()),
                }
            }
        }
        segments
    }
}

fn only_defines(text: &str, name: &str) -> bool {
    let defined = text.split_once("def ").map(|(_, rest)| rest.trim_start().trim_start_matches("self."));
    defined.is_some_and(|defined| defined.starts_with(name)) && text.matches(name).count() == 1
}
