//! An index over all of a project's coverage maps. A run of some tests makes a map of its own, and each test
//! is looked up in the newest map that has it.

use std::collections::{BTreeSet, HashSet};

use qa_tapj::TestKey;

use crate::alignment::Alignment;
use crate::map::{CoverageMap, MappedFile, MappedTest};
use crate::segments::Segments;
use crate::syntax::{ScopeKind, Syntax};

const MAX_MAPS: usize = 12;

/// A project's coverage maps, newest first.
#[derive(Default)]
pub struct CoverageIndex {
    pub(crate) maps: Vec<IndexedMap>,
}

/// A coverage map, with a note of the tests for which it is the newest.
pub(crate) struct IndexedMap {
    pub(crate) map: CoverageMap,
    /// For each test of `map`, whether no newer map has that test.
    pub(crate) current: Vec<bool>,
}

/// The tests that run some lines, and what else the maps say about those lines.
#[derive(Default)]
pub struct CoveringTests<'a> {
    pub tests: Vec<&'a MappedTest>,
    /// The lines run while the suite loads or in a suite hook.
    pub outside_tests: bool,
    /// The file was loaded when a map was made.
    pub is_mapped: bool,
    /// The lines have not all been in the file since the maps were made.
    pub is_edited: bool,
    /// The lines are blank or comments.
    pub is_blank_or_comment: bool,
}

impl CoverageIndex {
    /// Indexes `maps`, in which the newest map comes first.
    pub fn new(maps: Vec<CoverageMap>) -> Self {
        let mut seen: HashSet<TestKey> = HashSet::new();
        let indexed = |mut map: CoverageMap| {
            map.infer_skips();
            IndexedMap { current: map.tests.iter().map(|test| seen.insert(test.key.clone())).collect(), map }
        };
        Self { maps: maps.into_iter().map(indexed).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.maps.is_empty()
    }

    /// The positions of the maps that are not worth keeping. A test that loses its map is always selected.
    pub fn obsolete(&self) -> Vec<usize> {
        let worth =
            |position: &usize| self.maps[*position].current.iter().filter(|current| **current).count();
        let mut older: Vec<usize> = (1..self.maps.len()).collect();
        older.sort_by_key(|position| std::cmp::Reverse(worth(position)));
        let kept = older.partition_point(|position| worth(position) > 0).min(MAX_MAPS - 1);
        older.split_off(kept)
    }

    /// The tests that run `line` of the file, whose current text is `source`. With no `line`, the tests that
    /// run any of the file's code.
    pub fn covering(&self, path: &str, source: &str, line: Option<u32>) -> CoveringTests<'_> {
        let context = line.map(|line| Syntax::parse(source).context(line));
        let mut covering =
            CoveringTests { is_blank_or_comment: matches!(context, Some(None)), ..CoveringTests::default() };
        for indexed in &self.maps {
            let Some(file) = indexed.map.files.get(path) else { continue };
            let alignment = Alignment::of(source, &file.source);
            covering.is_mapped = true;
            covering.is_edited |= alignment.changed().any(|changed| Some(changed) == line);
            let segments = match line.zip(context.as_ref().and_then(Option::as_ref)) {
                Some((line, context)) => {
                    let method = context.method.as_ref().and_then(|method| alignment.follow(&method.span));
                    let own = line..=line;
                    let spans =
                        [&own].into_iter().chain(&context.proxies).filter_map(|span| alignment.follow(span));
                    match (spans.into_iter().find(|span| file.counts(span)), method) {
                        // A question about a `def` line is about the whole method.
                        (_, Some(method)) if context.proxies.is_empty() => file.segments_entering(&method),
                        (Some(span), _) => file.segments_running(&span),
                        (None, _) => file.segments_loading(),
                    }
                }
                None if line.is_some() => Segments::new(),
                None => file.segments_in_file(),
            };
            covering.outside_tests |=
                segments.iter().any(|segment| indexed.map.tests_of(*segment).is_empty());
            covering
                .tests
                .extend(indexed.tests(&segments).into_iter().map(|test| &indexed.map.tests[test as usize]));
        }
        covering.tests.sort_by_key(|test| (&test.test_file, &test.file, test.line, &test.id));
        covering
    }

    /// Whether any test runs code of the file, beyond loading it.
    pub fn is_exercised(&self, path: &str) -> bool {
        self.maps.iter().any(|indexed| {
            indexed.map.files.get(path).is_some_and(|file| !indexed.tests(&users(file)).is_empty())
        })
    }
}

impl IndexedMap {
    pub(crate) fn tests(&self, segments: &Segments) -> BTreeSet<u32> {
        let tests = segments.iter().flat_map(|segment| self.map.tests_of(*segment));
        tests.copied().filter(|test| self.current[*test as usize]).collect()
    }
}

/// The segments that ran code of `file` beyond loading it.
fn users(file: &MappedFile) -> Segments {
    let deferred: Vec<_> = file.scopes.iter().filter(|scope| scope.kind != ScopeKind::File).collect();
    file.segments(|line_set| {
        line_set.loaded.is_none() || deferred.iter().any(|scope| line_set.enters(&scope.span))
    })
}
