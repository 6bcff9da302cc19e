//! The tests that a loader listed, with their ids and keys.

mod sources;

use std::collections::HashMap;
use std::sync::LazyLock;

use qa_tapj::{Test, TestKey};
use regex::Regex;

pub(crate) use self::sources::Sources;
use crate::protocol::TestGroup;

/// What differs from one run to the next in a generated description.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"0x[0-9a-f]{8,}").expect("a valid pattern"));

/// In the framework's order of outermost groups, and within each as they were defined.
#[derive(Default)]
pub(crate) struct Catalog {
    groups: Vec<TestGroup>,
    /// Each test's group, and its position there.
    tests: Vec<(u32, u32)>,
    keys: Vec<TestKey>,
}

/// One test of a catalog.
#[derive(Clone, Copy)]
pub(crate) struct CatalogEntry<'a> {
    pub(crate) group: &'a TestGroup,
    position: usize,
}

impl Catalog {
    pub(crate) fn add(&mut self, group: TestGroup) {
        let index = self.groups.len() as u32;
        self.tests.extend((0..group.names.len() as u32).map(|position| (index, position)));
        self.groups.push(group);
    }

    pub(crate) fn len(&self) -> usize {
        self.tests.len()
    }

    pub(crate) fn get(&self, test: usize) -> CatalogEntry<'_> {
        let (group, position) = self.tests[test];
        CatalogEntry { group: &self.groups[group as usize], position: position as usize }
    }

    pub(crate) fn key(&self, test: usize) -> &TestKey {
        &self.keys[test]
    }

    /// Sorts tests by file, and then as they stand in it, whatever the seed.
    pub(crate) fn sort_as_defined(&self, tests: &mut [usize]) {
        tests.sort_by_key(|&test| {
            let group = self.get(test).group;
            (&group.test_file, group.defined, test)
        });
    }

    /// Counts namesakes among all tests, selected or not, so that a key does not hang on the selection.
    pub(crate) fn derive_keys(&mut self, project: &str, sources: &mut Sources) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        self.sort_as_defined(&mut order);
        let mut keys = vec![TestKey::default(); self.len()];
        let mut namesakes: HashMap<TestKey, u32> = HashMap::with_capacity(self.len());
        for test in order {
            let entry = self.get(test);
            let groups: Vec<String> = entry.group.groups.iter().map(|name| steady(name, project)).collect();
            let description = match entry.label() {
                "" => entry.source(sources),
                label => steady(label, project),
            };
            let key = |ordinal| TestKey::derive(&entry.group.key_file, &groups, &description, ordinal);
            let first = key(0);
            let ordinal = *namesakes.entry(first.clone()).and_modify(|count| *count += 1).or_default();
            keys[test] = if ordinal == 0 { first } else { key(ordinal) };
        }
        self.keys = keys;
    }

    /// Whether another boot found the same tests under the same indexes.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.len() == other.len() && (0..self.len()).all(|test| self.get(test).id() == other.get(test).id())
    }
}

fn steady(text: &str, project: &str) -> String {
    let text = text.replace(project, "");
    if text.contains("0x") { ADDRESS.replace_all(&text, "0x").into_owned() } else { text }
}

impl<'a> CatalogEntry<'a> {
    pub(crate) fn id(self) -> String {
        [self.group.prefix.as_str(), &self.group.names[self.position]].concat()
    }

    /// Empty for a test that is described only by running it.
    pub(crate) fn label(self) -> &'a str {
        &self.group.labels.as_ref().unwrap_or(&self.group.names)[self.position]
    }

    pub(crate) fn label_or_place(self) -> String {
        match self.label() {
            "" => format!("example at {}:{}", self.group.file, self.line()),
            label => label.to_owned(),
        }
    }

    pub(crate) fn name(self) -> String {
        Test::join_name(&self.group.groups, &self.label_or_place())
    }

    /// 0 if unknown.
    pub(crate) fn line(self) -> u32 {
        self.group.lines[self.position]
    }

    /// Whether the framework's own filters let it through.
    pub(crate) fn is_wanted(self) -> bool {
        self.group.left_out.binary_search(&self.position).is_err()
    }

    fn source(self, sources: &mut Sources) -> String {
        let words =
            sources.block(&self.group.file, self.line()).iter().flat_map(|line| line.split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
impl Catalog {
    /// A catalog of these files, each with so many tests.
    pub(crate) fn of_files(files: &[(&str, usize)]) -> Self {
        let mut catalog = Self::default();
        for &(file, tests) in files {
            let [file, test_file, key_file, prefix] = [file; 4].map(str::to_owned);
            let (names, lines) = ((0..tests).map(|test| format!("#test_{test}")).collect(), vec![0; tests]);
            catalog.add(TestGroup {
                file,
                test_file,
                key_file,
                prefix,
                names,
                lines,
                ..TestGroup::default()
            });
        }
        catalog.derive_keys("/project", &mut Sources::new("/project".into()));
        catalog
    }
}
