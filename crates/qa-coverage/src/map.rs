//! What one run learned of which tests run which lines. It keeps the sources that its line numbers refer to.

use std::collections::{BTreeMap, BTreeSet};

use qa_tapj::{TestId, TestKey};
use serde::{Deserialize, Serialize};

use crate::Span;
use crate::inputs::Inputs;
use crate::syntax::{Scope, ScopeKind};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Map {
    pub framework: String,
    pub(crate) tests: Vec<MappedTest>,
    /// In the order in which each process went through them.
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) files: BTreeMap<String, MappedFile>,
    /// Files that ran, but whose counts cannot be relied on.
    pub(crate) uncounted: BTreeSet<String>,
    /// Sources that were there, and never loaded.
    pub(crate) dormant: BTreeSet<String>,
    pub(crate) inputs: Inputs,
    /// The methods and classes that Ruby and the gems define, which new code may override or reopen.
    pub(crate) foreign_names: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MappedTest {
    pub key: TestKey,
    pub id: TestId,
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub(crate) home: String,
    /// It may have stopped short of lines that it is meant to run.
    pub(crate) failed: bool,
    /// Another process ran beside it, whose lines were not seen.
    pub(crate) spawned: bool,
}

/// A part of one process's life: a test, the hooks between two tests, or what all tests share.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub(crate) process: u32,
    /// The tests that it served. There are none for loading, suite hooks and exit hooks.
    pub(crate) tests: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MappedFile {
    pub(crate) source: String,
    /// The lines that Ruby counts, sorted.
    pub(crate) counted: Vec<u32>,
    pub(crate) routes: Vec<(Route, Vec<u32>)>,
    pub(crate) scopes: Vec<Scope>,
}

/// The lines of one file that some stretches ran. Most tests share theirs with others.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) lines: Vec<u32>,
    /// If the file was loaded on the way: the lines that ran only once, as a `def` does.
    pub(crate) loaded: Option<Vec<u32>>,
}

/// Indexes of a map's stretches.
pub(crate) type Stretches = BTreeSet<u32>;

impl Map {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub(crate) fn tests_of(&self, stretch: u32) -> &[u32] {
        &self.stretches[stretch as usize].tests
    }
}

impl MappedFile {
    pub(crate) fn counts(&self, span: &Span) -> bool {
        !within(&self.counted, span).is_empty()
    }

    /// The stretches that ran any of the lines.
    pub(crate) fn runners(&self, span: &Span) -> Stretches {
        self.stretches(|route| !within(&route.lines, span).is_empty())
    }

    /// The same for a method or block, whose first line also runs when it is defined.
    pub(crate) fn callers(&self, span: &Span) -> Stretches {
        self.stretches(|route| route.enters(span))
    }

    /// The stretches that ran any line at all.
    pub(crate) fn visitors(&self) -> Stretches {
        self.stretches(|route| !route.lines.is_empty())
    }

    pub(crate) fn loaders(&self) -> Stretches {
        self.stretches(|route| route.loaded.is_some())
    }

    pub(crate) fn methods_named(&self, name: &str) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(move |scope| matches!(&scope.kind, ScopeKind::Method(own) if own == name))
    }

    pub(crate) fn stretches(&self, took: impl Fn(&Route) -> bool) -> Stretches {
        self.routes
            .iter()
            .filter(|(route, _)| took(route))
            .flat_map(|(_, stretches)| stretches)
            .copied()
            .collect()
    }
}

impl Route {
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
