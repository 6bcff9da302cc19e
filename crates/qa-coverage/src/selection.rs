//! The tests that some changes affect, with the reason for each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use qa_tapj::TestKey;

use crate::Span;

const MOST_REASONS: usize = 8;

/// A few words that apply to one test or to many, such as `ran lib/cart.rb:12`.
pub(crate) type Reason = Arc<str>;

#[derive(Debug, Default)]
pub struct Selection {
    /// Completes "changed", as ` since main` does.
    pub(crate) basis: String,
    pub(crate) changed_files: usize,
    /// Why all tests run.
    pub(crate) everything: Option<Reason>,
    pub(crate) tests: HashMap<TestKey, Reason>,
    /// All tests that these files define or run.
    pub(crate) files: HashMap<String, Reason>,
    /// The tests that begin within these lines of a file.
    pub(crate) spans: HashMap<String, Vec<Span>>,
    /// Whether any code has changed, as opposed to comments or prose.
    pub(crate) is_stirred: bool,
    /// None if there is no map.
    pub(crate) mapped: Option<HashSet<TestKey>>,
    /// The mapped test files that are as they were, and whether any of their tests is among `tests`.
    pub(crate) settled_homes: HashMap<String, bool>,
}

/// A test as it was discovered just now.
pub struct Candidate<'a> {
    pub key: &'a TestKey,
    pub file: &'a str,
    pub line: u32,
    pub home: &'a str,
}

impl Selection {
    /// Why the test must run, if it must.
    pub fn reason(&self, test: &Candidate<'_>) -> Option<&str> {
        let is_edited = || {
            self.spans.get(test.file).is_some_and(|spans| spans.iter().any(|span| span.contains(&test.line)))
        };
        let is_unmapped =
            || self.is_stirred && self.mapped.as_ref().is_some_and(|keys| !keys.contains(test.key));
        (self.everything.as_deref())
            .or_else(|| is_edited().then_some("new or edited"))
            .or_else(|| self.tests.get(test.key).map(AsRef::as_ref))
            .or_else(|| self.files.get(test.file).or(self.files.get(test.home)).map(AsRef::as_ref))
            .or_else(|| is_unmapped().then_some("not in the coverage map"))
    }

    /// False only if no test that runs with this test file is affected.
    pub fn may_include(&self, home: &str) -> bool {
        self.everything.is_some()
            || self.files.contains_key(home)
            || self.is_stirred && self.mapped.is_some() && self.settled_homes.get(home) != Some(&false)
    }

    /// True only if no test is affected, whichever the suite now has.
    pub fn is_empty(&self) -> bool {
        !self.is_stirred
    }

    /// What to tell the user, given the reason of each test that runs and how many do not.
    pub fn explain(&self, reasons: &[&str], left_out: usize) -> String {
        let (running, basis) = (reasons.len(), &self.basis);
        let files = count(self.changed_files, "file");
        let mut lines = vec![match (running, left_out) {
            (0, _) if self.changed_files == 0 => format!("no tests are affected: nothing has changed{basis}"),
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
        let others: usize = tally.iter().skip(MOST_REASONS).map(|(_, tests)| tests).sum();
        tally.truncate(MOST_REASONS);
        tally.extend((others > 0).then_some(("other changes", others)));
        lines.extend(tally.iter().map(|(reason, tests)| format!("  {}: {reason}", count(*tests, "test"))));
        if left_out > 0 {
            let why = match self.mapped {
                _ if !self.is_stirred => "no code has changed",
                Some(_) => "by the coverage map, they run none of the changed code",
                None => {
                    "a guess from file names, as there is no coverage map. Run with --coverage to make one"
                }
            };
            lines.push(format!("  {} left out: {why}", count(left_out, "test")));
        } else if self.mapped.is_none() && self.everything.is_none() && running > 0 {
            lines.push("  This is a guess from file names, as there is no coverage map.".to_owned());
        }
        lines.join("\n")
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
