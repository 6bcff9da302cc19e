//! A project's maps together. A run of some tests makes a map of its own, and each test is looked up in
//! the newest map that has it.

use std::collections::{BTreeSet, HashSet};

use qa_tapj::TestKey;

use crate::alignment::Alignment;
use crate::map::{Map, MappedFile, MappedTest, Stretches};
use crate::syntax::{ScopeKind, Syntax};

const MOST_MAPS: usize = 12;

#[derive(Default)]
pub struct Atlas {
    pub(crate) sheets: Vec<Sheet>,
}

pub(crate) struct Sheet {
    pub(crate) map: Map,
    /// For each test, whether no newer map has it.
    pub(crate) current: Vec<bool>,
}

/// Who runs some lines.
#[derive(Default)]
pub struct Covering<'a> {
    pub tests: Vec<&'a MappedTest>,
    /// They run while the suite loads or in a suite hook.
    pub outside_tests: bool,
    /// The file was loaded when a map was made.
    pub is_mapped: bool,
    /// They have not all been in the file since the maps were made.
    pub is_edited: bool,
    /// They are blank or comments.
    pub is_remark: bool,
}

impl Atlas {
    /// The newest map comes first.
    pub fn new(maps: Vec<Map>) -> Self {
        let mut seen: HashSet<TestKey> = HashSet::new();
        let sheet = |map: Map| Sheet {
            current: map.tests.iter().map(|test| seen.insert(test.key.clone())).collect(),
            map,
        };
        Self { sheets: maps.into_iter().map(sheet).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.sheets.is_empty()
    }

    /// The positions of the maps that are not worth keeping. A test that loses its map is always selected.
    pub fn spent(&self) -> Vec<usize> {
        let worth =
            |position: &usize| self.sheets[*position].current.iter().filter(|current| **current).count();
        let mut older: Vec<usize> = (1..self.sheets.len()).collect();
        older.sort_by_key(|position| std::cmp::Reverse(worth(position)));
        let kept = older.partition_point(|position| worth(position) > 0).min(MOST_MAPS - 1);
        older.split_off(kept)
    }

    /// The tests that run a line of the file as it reads now, or with no line, any of its code.
    pub fn covering(&self, path: &str, source: &str, line: Option<u32>) -> Covering<'_> {
        let site = line.map(|line| Syntax::parse(source).site(line));
        let mut covering = Covering { is_remark: matches!(site, Some(None)), ..Covering::default() };
        for sheet in &self.sheets {
            let Some(file) = sheet.map.files.get(path) else { continue };
            let alignment = Alignment::of(source, &file.source);
            covering.is_mapped = true;
            covering.is_edited |= alignment.changed().any(|changed| Some(changed) == line);
            let stretches = match line.zip(site.as_ref().and_then(Option::as_ref)) {
                Some((line, site)) => {
                    let method = site.method.as_ref().and_then(|method| alignment.follow(&method.span));
                    let own = line..=line;
                    let spans =
                        [&own].into_iter().chain(&site.witnesses).filter_map(|span| alignment.follow(span));
                    match (spans.into_iter().find(|span| file.counts(span)), method) {
                        // Asked about a `def`, one means the method.
                        (_, Some(method)) if site.witnesses.is_empty() => file.callers(&method),
                        (Some(span), _) => file.runners(&span),
                        (None, _) => file.loaders(),
                    }
                }
                None if line.is_some() => Stretches::new(),
                None => file.visitors(),
            };
            covering.outside_tests |= stretches.iter().any(|stretch| sheet.map.tests_of(*stretch).is_empty());
            covering
                .tests
                .extend(sheet.tests(&stretches).into_iter().map(|test| &sheet.map.tests[test as usize]));
        }
        covering.tests.sort_by_key(|test| (&test.home, &test.file, test.line, &test.id));
        covering
    }

    /// Whether any test runs code of the file, beyond loading it.
    pub fn is_exercised(&self, path: &str) -> bool {
        self.sheets
            .iter()
            .any(|sheet| sheet.map.files.get(path).is_some_and(|file| !sheet.tests(&users(file)).is_empty()))
    }
}

impl Sheet {
    pub(crate) fn tests(&self, stretches: &Stretches) -> BTreeSet<u32> {
        let tests = stretches.iter().flat_map(|stretch| self.map.tests_of(*stretch));
        tests.copied().filter(|test| self.current[*test as usize]).collect()
    }
}

fn users(file: &MappedFile) -> Stretches {
    let deferred: Vec<_> = file.scopes.iter().filter(|scope| scope.kind != ScopeKind::File).collect();
    file.stretches(|route| route.loaded.is_none() || deferred.iter().any(|scope| route.enters(&scope.span)))
}
