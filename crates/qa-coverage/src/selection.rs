//! The tests that some changes affect, with the reason for each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use qa_tapj::TestKey;

use crate::layout;
use crate::span::Span;

const MAX_REASONS: usize = 8;

/// The reason why one test or many are selected, such as `ran lib/cart.rb:12`.
pub(crate) type Reason = Arc<str>;

#[derive(Debug, Default)]
pub struct AffectedTests {
    /// The words that follow "changed" in the explanation, such as ` since main`.
    pub(crate) basis: String,
    pub(crate) changed_files: Vec<String>,
    /// The reason to run all tests, if there is one.
    pub(crate) all_reason: Option<Reason>,
    pub(crate) tests: HashMap<TestKey, Reason>,
    /// The files of which every test is selected, whether they define the test or run it.
    pub(crate) files: HashMap<String, Reason>,
    /// For each file, the lines within which every test that begins is selected.
    pub(crate) spans: HashMap<String, Vec<Span>>,
    /// Whether any code has changed, as opposed to comments or prose.
    pub(crate) has_code_changes: bool,
    /// The keys of all mapped tests, or `None` if there is no map.
    pub(crate) mapped: Option<HashSet<TestKey>>,
    /// For each mapped test file, whether it has changed or has a test among `tests`.
    pub(crate) affected_test_files: HashMap<String, bool>,
}

/// A test as it was discovered just now.
pub struct Candidate<'a> {
    pub key: &'a TestKey,
    pub file: &'a str,
    pub line: u32,
    pub home: &'a str,
}

/// How closely the name of a test file points to a changed file, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// As `news_test.rb` in any folder does to `news.rb`.
    SameName,
    /// As `news_controller_test.rb` does to `news.rb`.
    RelatedName,
}

impl AffectedTests {
    /// How likely `test_file` is to show a mistake in the changes, if its name says anything.
    pub fn likelihood(&self, test_file: &str) -> Option<Likelihood> {
        let tested = layout::subject(test_file)?;
        let changed = self.changed_files.iter().filter_map(|path| layout::subject(path));
        let likelihoods = changed.filter_map(|changed| match tested.strip_prefix(changed)? {
            "" => Some(Likelihood::SameName),
            rest => (rest.starts_with('_') || rest.starts_with("s_")).then_some(Likelihood::RelatedName),
        });
        likelihoods.min()
    }

    /// Selects `tests`, which lie on the path parallel to `source`.
    pub(crate) fn add_parallel(&mut self, tests: Vec<String>, source: &str) {
        for test in tests {
            self.files.entry(test).or_insert_with(|| format!("on the path parallel to {source}").into());
        }
    }

    pub(crate) fn select_all(&mut self, reason: String) {
        self.has_code_changes = true;
        self.all_reason.get_or_insert(reason.into());
    }

    /// The reason why `test` must run, if it must.
    pub fn reason(&self, test: &Candidate<'_>) -> Option<&str> {
        let is_edited = || {
            self.spans.get(test.file).is_some_and(|spans| spans.iter().any(|span| span.contains(&test.line)))
        };
        let is_unmapped =
            || self.has_code_changes && self.mapped.as_ref().is_some_and(|keys| !keys.contains(test.key));
        (self.all_reason.as_deref())
            .or_else(|| is_edited().then_some("new or edited"))
            .or_else(|| self.tests.get(test.key).map(AsRef::as_ref))
            .or_else(|| self.files.get(test.file).or(self.files.get(test.home)).map(AsRef::as_ref))
            .or_else(|| is_unmapped().then_some("not in the coverage map"))
    }

    /// Whether a test that runs with `test_file` may be affected. It is false only if none is.
    pub fn may_include(&self, test_file: &str) -> bool {
        self.all_reason.is_some()
            || self.files.contains_key(test_file)
            || self.has_code_changes
                && self.mapped.is_some()
                && self.affected_test_files.get(test_file) != Some(&false)
    }

    /// Whether it is certain that no test is affected, whichever tests the suite has.
    pub fn is_empty(&self) -> bool {
        !self.has_code_changes
    }

    /// The explanation for the user, given the reason of each test that runs and the number of tests that do
    /// not.
    pub fn explain(&self, reasons: &[&str], left_out: usize) -> String {
        let (running, basis) = (reasons.len(), &self.basis);
        let files = count(self.changed_files.len(), "file");
        let mut lines = vec![match (running, left_out) {
            (0, _) if self.changed_files.is_empty() => {
                format!("no tests are affected: nothing has changed{basis}")
            }
            (0, _) => format!("no tests are affected by {files} changed{basis}"),
            (_, 0) => format!("running all {}, for {files} changed{basis}:", count(running, "test")),
            _ => format!(
                "running {running} of {}, for {files} changed{basis}:",
                count(running + left_out, "test")
            ),
        }];
        let mut tally: BTreeMap<&str, usize> = BTreeMap::new();
        reasons.iter().for_each(|reason| *tally.entry(reason).or_default() += 1);
        let mut tally: Vec<_> = tally.into_iter().collect();
        tally.sort_by_key(|(_, tests)| std::cmp::Reverse(*tests));
        let others: usize = tally.iter().skip(MAX_REASONS).map(|(_, tests)| tests).sum();
        tally.truncate(MAX_REASONS);
        if others > 0 {
            tally.push(("other changes", others));
        }
        lines.extend(tally.iter().map(|(reason, tests)| format!("  {}: {reason}", count(*tests, "test"))));
        if left_out > 0 {
            let why = match self.mapped {
                _ if !self.has_code_changes => "no code has changed",
                Some(_) => "by the coverage map, they run none of the changed code",
                None => {
                    "a guess from file names, as there is no coverage map. Run with --coverage to make one"
                }
            };
            lines.push(format!("  {} left out: {why}", count(left_out, "test")));
        } else if self.mapped.is_none() && running > 0 {
            if self.all_reason.is_none() {
                lines.push("  This is a guess from file names, as there is no coverage map.".to_owned());
            }
            lines.push(
                "  To make a map of which tests run which lines, run the suite once with --coverage."
                    .to_owned(),
            );
        }
        lines.join("\n")
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
