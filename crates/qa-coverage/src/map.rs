//! The coverage map: which tests ran which lines in one run. A map keeps the sources that its line numbers
//! refer to. Maps are stored in the archive, so the serialized names must not change.

use std::collections::{BTreeMap, BTreeSet};

use qa_tapj::{TestId, TestKey};
use serde::{Deserialize, Serialize};

use crate::accesses::Accesses;
use crate::inputs::Inputs;
use crate::layout::mentions;
use crate::segments::Segments;
use crate::span::Span;
use crate::syntax::{Scope, ScopeKind};

/// The methods by which a test, or a hook of it, ends without a verdict.
const SKIPS: [&str; 6] = ["skip", "pending", "pend", "omit", "omit_if", "omit_unless"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CoverageMap {
    pub framework: String,
    pub(crate) tests: Vec<MappedTest>,
    /// The segments, in the order in which each process went through them.
    #[serde(rename = "stretches")]
    pub(crate) segments: Vec<Segment>,
    pub(crate) files: BTreeMap<String, MappedFile>,
    /// Files that ran, but whose counts cannot be relied on.
    pub(crate) uncounted: BTreeSet<String>,
    /// The source files that existed but were never loaded.
    #[serde(rename = "dormant")]
    pub(crate) unloaded: BTreeSet<String>,
    pub(crate) inputs: Inputs,
    /// The methods and classes that Ruby and the gems define, which new code may override or reopen.
    pub(crate) foreign_names: BTreeSet<String>,
    /// `None` in a map of the first form, which records neither accesses nor skips.
    #[serde(default)]
    pub(crate) accesses: Option<Accesses>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MappedTest {
    pub key: TestKey,
    pub id: TestId,
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file that must be loaded to run the test.
    #[serde(rename = "home")]
    pub(crate) test_file: String,
    /// The test failed, so it may have stopped short of lines that it is meant to run.
    pub(crate) failed: bool,
    /// The test was skipped or pending, so it may not have run its body.
    #[serde(default)]
    pub(crate) skipped: bool,
    /// Another process ran beside the test, and the lines of that process were not seen.
    pub(crate) spawned: bool,
}

/// A part of one process's life: a test, the hooks between two tests, or what all tests share.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) process: u32,
    /// The tests that the segment served. There are none for loading, suite hooks and exit hooks.
    pub(crate) tests: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MappedFile {
    pub(crate) source: String,
    /// The lines that Ruby counts, sorted.
    pub(crate) counted: Vec<u32>,
    /// Each distinct set of lines that ran, with the segments that ran it.
    #[serde(rename = "routes")]
    pub(crate) line_sets: Vec<(LineSet, Vec<u32>)>,
    pub(crate) scopes: Vec<Scope>,
}

/// The lines of one file that some segments ran. Most tests run the same set of lines as others do.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LineSet {
    pub(crate) lines: Vec<u32>,
    /// The lines that ran only once, as a `def` does, if the file was loaded during the segments.
    pub(crate) loaded: Option<Vec<u32>>,
}

impl CoverageMap {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// Fills in the skips that a map of the first form lacks. A test counts as skipped if it ran no line of the file
    /// that defines it, or ran a line that may skip.
    pub(crate) fn infer_skips(&mut self) {
        if self.accesses.is_some() {
            return;
        }
        let (mut ran_own_file, mut may_skip) = (BTreeSet::new(), BTreeSet::new());
        for (path, file) in &self.files {
            let skips = SKIPS.iter().flat_map(|word| mentions(&file.source, word));
            let skips: BTreeSet<u32> = skips.map(|(line, _)| line).collect();
            for (line_set, segments) in &file.line_sets {
                let tests = || segments.iter().flat_map(|segment| self.tests_of(*segment)).copied();
                ran_own_file
                    .extend(tests().filter(|test| self.tests[*test as usize].file.as_ref() == Some(path)));
                if line_set.lines.iter().any(|line| skips.contains(line)) {
                    may_skip.extend(tests());
                }
            }
        }
        for (number, test) in (0..).zip(&mut self.tests) {
            test.skipped = may_skip.contains(&number) || !ran_own_file.contains(&number);
        }
    }

    pub(crate) fn tests_of(&self, segment: u32) -> &[u32] {
        &self.segments[segment as usize].tests
    }
}

impl MappedFile {
    pub(crate) fn counts(&self, span: &Span) -> bool {
        !within(&self.counted, span).is_empty()
    }

    /// The segments that ran any line of `span`.
    pub(crate) fn segments_running(&self, span: &Span) -> Segments {
        self.segments(|line_set| !within(&line_set.lines, span).is_empty())
    }

    /// The segments that entered the method or block at `span`. Its first line alone does not count if it ran
    /// only to define the method.
    pub(crate) fn segments_entering(&self, span: &Span) -> Segments {
        self.segments(|line_set| line_set.enters(span))
    }

    /// The segments that ran any line of the file.
    pub(crate) fn segments_in_file(&self) -> Segments {
        self.segments(|line_set| !line_set.lines.is_empty())
    }

    pub(crate) fn segments_loading(&self) -> Segments {
        self.segments(|line_set| line_set.loaded.is_some())
    }

    pub(crate) fn methods_named(&self, name: &str) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(move |scope| matches!(&scope.kind, ScopeKind::Method(own) if own == name))
    }

    pub(crate) fn segments(&self, took: impl Fn(&LineSet) -> bool) -> Segments {
        self.line_sets
            .iter()
            .filter(|(line_set, _)| took(line_set))
            .flat_map(|(_, segments)| segments)
            .copied()
            .collect()
    }
}

impl LineSet {
    pub(crate) fn enters(&self, span: &Span) -> bool {
        match (within(&self.lines, span), &self.loaded) {
            ([line], Some(once)) if line == span.start() => once.binary_search(line).is_err(),
            (lines, _) => !lines.is_empty(),
        }
    }
}

fn within<'a>(lines: &'a [u32], span: &Span) -> &'a [u32] {
    let lines = &lines[lines.partition_point(|line| line < span.start())..];
    &lines[..lines.partition_point(|line| line <= span.end())]
}
