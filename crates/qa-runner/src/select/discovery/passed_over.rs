//! Names the files that define tests and yet do not run, each with the reason.

use std::collections::HashSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use qa_suite::Framework;
use qa_suite::layout::{SPEC_FOLDER, has_spec_name, has_test_name, is_fixture, is_helper, is_support};
use qa_tapj::NoteKind;

use super::source::{defines_tests, may_define_tests, read_text, required_stems, stem};
use super::suite::SuiteFiles;
use crate::select::detect::has_minitest_specs;
use crate::select::files::{ruby_files, walk};
use crate::select::globs::Globs;

/// A note names this many files, and counts the rest.
const MOST_NAMED: usize = 10;

#[derive(PartialEq, Eq, Hash)]
enum Reason {
    OtherFramework(Framework),
    /// The name is not one of these.
    Name(&'static str),
    /// This part of the project's configuration leaves the file out.
    LeftOutBy(&'static str),
    Link,
    /// The file is under `spec/`, and the suite under `test/`.
    SpecFolder,
}

/// A search for test files, after its files have been loaded.
pub(crate) struct Search<'a> {
    pub(crate) project: &'a Path,
    pub(crate) framework: Framework,
    /// `None` if the framework finds its own files.
    pub(crate) suite: Option<&'a SuiteFiles>,
    /// The folders that are targets. `None` if the run has no targets.
    pub(crate) folders: Option<Vec<&'a str>>,
    /// The files that the search chose.
    pub(crate) chosen: &'a [String],
    /// The files in which the framework found tests.
    pub(crate) with_tests: HashSet<&'a str>,
    pub(crate) exclude: &'a Globs,
}

impl Search<'_> {
    /// One note for each reason.
    pub(crate) fn notes(&self) -> Vec<(NoteKind, String)> {
        let mut by_reason: IndexMap<Reason, Vec<String>> = IndexMap::new();
        for (file, reason) in self.passed_over() {
            by_reason.entry(reason).or_default().push(file);
        }
        by_reason.into_iter().map(|(reason, files)| self.note(&reason, &files)).collect()
    }

    fn passed_over(&self) -> Vec<(String, Reason)> {
        let chosen: HashSet<&str> = self.chosen.iter().map(String::as_str).collect();
        let mut found = Vec::new();
        let mut others = Vec::new();
        for (file, is_linked) in self.candidates() {
            let is_run = chosen.contains(file.as_str()) || self.with_tests.contains(file.as_str());
            if is_run || is_fixture(&file) || self.exclude.matches(&file) {
                continue;
            }
            let text = read_text(&file, self.project);
            if looks_like_test(&file, &text) {
                let other = self.framework.other_shown_by(&text);
                let reason = other.map_or_else(|| self.reason(&file, is_linked), Reason::OtherFramework);
                found.push((file, reason));
            } else {
                others.push(file);
            }
        }
        // A base class or a shared group is loaded by the files that need it, which this run may not have.
        let is_odd = |file: &str| !has_test_name(file) && !has_spec_name(file) || is_helper(file);
        if found.iter().any(|(file, _)| is_odd(file)) {
            let required = required_stems(self.chosen.iter().chain(&others), self.project);
            found.retain(|(file, _)| !(is_odd(file) && required.contains(stem(file))));
        }
        found
    }

    /// The Ruby files in the folders that were searched, and whether each lies behind a link to a folder.
    fn candidates(&self) -> IndexMap<String, bool> {
        let mut folders: IndexSet<&str> = self.folders.iter().flatten().copied().collect();
        if self.folders.is_none() {
            folders.insert(self.framework.facts().folder);
            if self.framework == Framework::Minitest && has_minitest_specs(self.project) {
                folders.insert(SPEC_FOLDER);
            }
        }
        let mut files = IndexMap::new();
        for folder in folders {
            let real_folder = self.project.join(folder).canonicalize().unwrap_or_default();
            for path in walk(folder, usize::MAX, self.project) {
                let absolute = self.project.join(&path);
                if path.ends_with(".rb") {
                    files.insert(path, false);
                } else if absolute.is_symlink()
                    && !is_support(&format!("{path}/"))
                    && absolute
                        .canonicalize()
                        .is_ok_and(|real| !real.starts_with(&real_folder) && !real_folder.starts_with(&real))
                {
                    files.extend(ruby_files(&path, self.project).map(|file| (file, true)));
                }
            }
        }
        files
    }

    fn reason(&self, file: &str, is_linked: bool) -> Reason {
        let names = self.framework.facts().file_names;
        let Some(suite) = self.suite else {
            return match file.ends_with("_spec.rb") {
                true if is_linked => Reason::Link,
                true => Reason::LeftOutBy("RSpec's pattern"),
                false => Reason::Name(names),
            };
        };
        match suite.chooser().filter(|_| self.folders.is_none()) {
            _ if self.folders.is_none() && file.starts_with("spec/") && suite.folder != SPEC_FOLDER => {
                Reason::SpecFolder
            }
            _ if is_linked => Reason::Link,
            _ if suite.is_rails() && !suite.has_usual_name(file) => Reason::Name("*_test.rb"),
            Some(chooser) => Reason::LeftOutBy(chooser),
            None => Reason::Name(names),
        }
    }

    fn note(&self, reason: &Reason, files: &[String]) -> (NoteKind, String) {
        let mut list = files[..files.len().min(MOST_NAMED)].join(", ");
        if files.len() > MOST_NAMED {
            list += &format!(" and {} more", files.len() - MOST_NAMED);
        }
        let (subject, it_is, it) = match files.len() {
            1 => ("1 file with tests is".to_owned(), "it is", "it"),
            count => (format!("{count} files with tests are"), "they are", "them"),
        };
        let cause = match reason {
            Reason::OtherFramework(other) => format!("{it_is} for `qa {}`", other.name()),
            Reason::Name(names) => format!("{it_is} not named {names}"),
            Reason::LeftOutBy(chooser) => format!("{chooser} leaves {it} out"),
            Reason::Link => format!("{it_is} behind a link to a folder"),
            Reason::SpecFolder => format!("{it_is} outside test/"),
        };
        let advice = match reason {
            Reason::OtherFramework(_) => format!("--exclude {it} to hide this."),
            _ => format!("Name {it} to run {it}, or --exclude {it} to hide this."),
        };
        // What Rails or RSpec was told to leave out is no accident.
        let is_meant = matches!(reason, Reason::LeftOutBy(_)) && self.suite.is_none_or(SuiteFiles::is_rails);
        let kind = if is_meant { NoteKind::Info } else { NoteKind::Warning };
        (kind, format!("{subject} not run, since {cause}: {list}. {advice}"))
    }
}

/// A name such as `a_test.rb` is enough if the file has any class or test in it. Any other name needs a test
/// for certain, and a support file needs both.
fn looks_like_test(file: &str, text: &str) -> bool {
    let has_suffix = file.ends_with("_test.rb") || file.ends_with("_spec.rb");
    let has_class =
        || text.lines().any(|line| line.trim_start().starts_with("class ") && line.contains(" < "));
    match (has_suffix, is_support(file)) {
        (true, false) => may_define_tests(text) || has_class(),
        (false, true) => false,
        _ => defines_tests(file, text),
    }
}
