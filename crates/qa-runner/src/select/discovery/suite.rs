//! Chooses the test files of Minitest and test-unit as the project's own runner would.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use qa_suite::Framework;
use qa_suite::layout::{
    DEFAULT_FOLDER, SPEC_FOLDER, has_spec_name, has_test_name, is_found_by_default, is_helper, is_rails,
    is_support,
};

use super::rails::{RailsSuite, has_rails_name};
use super::rakefile;
use super::script::Script;
use super::setup::Setup;
use super::source::{defines_tests, may_define_tests, read_text, required_stems, stem};
use crate::error::Error;
use crate::select::detect::has_minitest_specs;
use crate::select::files::{ruby_files, walk};
use crate::select::globs::Globs;

/// Words that show that a file may define tests in some way that qa does not know.
const TEST_WORDS: [&str; 4] = ["Test", "Spec", "assert", "define"];

/// What decides which files make up the whole suite.
enum Chooser {
    Rails(RailsSuite),
    /// The files that the Rakefile's task loads.
    Rakefile(Vec<String>),
    /// The usual names, and these further files, which runner scripts load.
    Names(Vec<String>),
}

/// A project's Minitest or test-unit suite.
pub(crate) struct SuiteFiles {
    project: PathBuf,
    framework: Framework,
    /// The folder of the tests, which for Minitest is `spec` if only that has any.
    pub(super) folder: &'static str,
    /// A runner script that the user excludes has no say.
    exclude: Globs,
    chooser: Chooser,
    pub(crate) setup: Setup,
    /// What to tell the user about the runner scripts that were not loaded.
    pub(crate) notes: IndexSet<String>,
}

impl SuiteFiles {
    pub(crate) fn read(framework: Framework, exclude: Globs, project: &Path) -> Self {
        let mut suite = Self {
            project: project.to_owned(),
            framework,
            folder: DEFAULT_FOLDER,
            exclude,
            chooser: Chooser::Names(Vec::new()),
            setup: Setup::default(),
            notes: IndexSet::new(),
        };
        if suite.has_specs_only() {
            suite.folder = SPEC_FOLDER;
        }
        suite.chooser =
            if is_rails(project) { Chooser::Rails(RailsSuite::read(project)) } else { suite.follow_runner() };
        tracing::debug!(chooser = suite.chooser(), setup = ?suite.setup, "read how the project runs its tests");
        suite
    }

    /// Takes the set-up of the project's Rakefile and runner scripts, which holds for any targets.
    fn follow_runner(&mut self) -> Chooser {
        let rake = rakefile::read(&self.project);
        self.setup = rake.setup;
        let is_runnable =
            |file: &String| self.script(file).is_some() || may_define_tests(&read_text(file, &self.project));
        let listed = rake.files.unwrap_or_else(|| rake.commands.into_iter().filter(is_runnable).collect());
        // Runner scripts lie near the top, and a run of one file should not read all the others.
        let files = self.without_scripts(listed, |file| file.matches('/').count() < 2);
        if files.iter().any(|file| !is_helper(file)) {
            return Chooser::Rakefile(files);
        }
        let top = walk(self.folder, 1, &self.project).filter(|file| file.ends_with(".rb"));
        let scripts: Vec<_> = top.filter_map(|file| Some((self.script(&file)?, file))).collect();
        let is_alone = scripts.len() == 1;
        let is_needed = |(script, file): &(Script, String)| {
            has_test_name(file)
                || (is_alone && script.starts_run)
                || script.tests.iter().any(|test| !self.has_usual_name(test))
        };
        let needed = scripts.into_iter().filter(is_needed).map(|(_, file)| file).collect();
        Chooser::Names(self.without_scripts(needed, |_| true))
    }

    fn has_specs_only(&self) -> bool {
        let is_test = |file: String| self.has_usual_name(&file) && !is_helper(&file);
        self.framework == Framework::Minitest
            && self.project.join(SPEC_FOLDER).is_dir()
            && !is_rails(&self.project)
            && !ruby_files(DEFAULT_FOLDER, &self.project).any(is_test)
            && has_minitest_specs(&self.project)
    }

    /// The files of a run with no targets.
    pub(crate) fn all(&mut self) -> Result<Vec<String>, Error> {
        Ok(match &self.chooser {
            Chooser::Rails(rails) => rails.files(&self.project)?,
            Chooser::Rakefile(files) => self.without_scripts(files.clone(), |_| true),
            Chooser::Names(further) => {
                let files = [self.by_name(self.folder), further.clone()].concat();
                let files = self.without_scripts(files, |_| true);
                if files.iter().all(|file| is_helper(file)) {
                    [files, self.by_content()].concat()
                } else {
                    files
                }
            }
        })
    }

    /// The files of a folder that is a target.
    pub(crate) fn in_folder(&mut self, folder: &str) -> Vec<String> {
        let is_inside = |file: &String| folder == "." || Path::new(file).starts_with(folder);
        let (Chooser::Rakefile(listed) | Chooser::Names(listed)) = &self.chooser else {
            return ruby_files(folder, &self.project).filter(|file| has_rails_name(file)).collect();
        };
        let files = self
            .by_name(folder)
            .into_iter()
            .chain(listed.iter().filter(|file| is_inside(file)).cloned())
            .collect();
        self.without_scripts(files, |_| true).into_iter().filter(is_inside).collect()
    }

    /// The files in which to look for tests that are named by their `ids` alone. A printed command uses such
    /// an id for any file that `is_found_by_default`, even one that a run with no targets leaves out. Those
    /// are loaded only if they may have the test, since the project may leave them out for a reason.
    pub(crate) fn for_ids(&mut self, ids: &[&str]) -> Result<Vec<String>, Error> {
        let mut files: IndexSet<String> = self.all()?.into_iter().collect();
        let others = ruby_files(DEFAULT_FOLDER, &self.project).filter(|file| {
            is_found_by_default(file)
                && !files.contains(file)
                && (!is_helper(file) || defines_tests(file, &read_text(file, &self.project)))
                && self.script(file).is_none()
        });
        let others: Vec<String> = others.collect();
        for id in ids.iter().filter(|_| !others.is_empty()) {
            let class = id.split('#').next().and_then(|class| class.rsplit("::").next()).unwrap_or_default();
            let names_class = |file: &&String| read_text(file, &self.project).contains(class);
            let likely: Vec<String> = others.iter().filter(names_class).cloned().collect();
            let is_unplaced = likely.is_empty() && !files.iter().any(|file| names_class(&file));
            files.extend(if is_unplaced { others.clone() } else { likely });
        }
        Ok(files.into_iter().collect())
    }

    /// Whether a file that is a target starts a run of its own, and so must not be loaded.
    pub(crate) fn starts_run(&self, file: &str) -> bool {
        self.script(file).is_some_and(|script| script.starts_run)
    }

    /// What leaves a file that has a usual name out of a run with no targets.
    pub(super) fn chooser(&self) -> Option<&'static str> {
        match &self.chooser {
            Chooser::Rails(rails) => Some(rails.chooser()),
            Chooser::Rakefile(_) => Some("the Rakefile's test task"),
            Chooser::Names(_) => None,
        }
    }

    pub(super) fn is_rails(&self) -> bool {
        matches!(self.chooser, Chooser::Rails(_))
    }

    pub(super) fn has_usual_name(&self, file: &str) -> bool {
        if self.is_rails() {
            return has_rails_name(file);
        }
        has_test_name(file) || (self.framework == Framework::Minitest && has_spec_name(file))
    }

    /// The files in a folder whose names show them to be test files.
    fn by_name(&self, folder: &str) -> Vec<String> {
        // RSpec's files, and those that support specs, have the same names as Minitest's specs.
        let is_minitest_spec = |file: &str| {
            let text = read_text(file, &self.project);
            !is_support(file)
                && self.framework.other_shown_by(&text).is_none()
                && (file.ends_with("_spec.rb") || may_define_tests(&text))
        };
        let is_test =
            |file: &String| has_test_name(file) || (self.has_usual_name(file) && is_minitest_spec(file));
        self.without_helpers(ruby_files(folder, &self.project).filter(is_test).collect())
    }

    /// The files that define tests, for a suite in which none has a usual name.
    fn by_content(&self) -> Vec<String> {
        let is_test = |file: &String| {
            let text = read_text(file, &self.project);
            !is_support(file) && self.framework.other_shown_by(&text).is_none() && defines_tests(file, &text)
        };
        ruby_files(self.folder, &self.project).filter(|file| !is_helper(file) && is_test(file)).collect()
    }

    /// Leaves out the likes of `test_helper.rb` and `test_server.rb` if the tests are all in files such as
    /// `a_test.rb`, since the native run then loads those only if a test does. A file that may matter stays.
    fn without_helpers(&self, mut files: Vec<String>) -> Vec<String> {
        let has_prefix_only = |file: &str| {
            stem(file).starts_with("test")
                && !["_test", "-test", "_spec"].iter().any(|end| stem(file).ends_with(end))
        };
        let text = |file: &str| read_text(file, &self.project);
        let prefixed: Vec<&String> = files.iter().filter(|file| has_prefix_only(file)).collect();
        let has_tests = |file: &&String| {
            if is_helper(file) || is_support(file) {
                defines_tests(file, &text(file))
            } else {
                may_define_tests(&text(file))
            }
        };
        if prefixed.is_empty() || prefixed.len() == files.len() || prefixed.iter().any(has_tests) {
            return files;
        }
        let required = required_stems(files.iter(), &self.project);
        let may_matter = |file: &str| {
            is_helper(file)
                || TEST_WORDS.iter().any(|word| text(file).contains(word))
                || self.script(file).is_some()
        };
        files.retain(|file| {
            !has_prefix_only(file)
                || (!required.contains(stem(file)) && !is_support(file) && may_matter(file))
        });
        files
    }

    fn script(&self, file: &str) -> Option<Script> {
        Script::read(file, self.framework, &self.project).filter(|_| !self.exclude.matches(file))
    }

    /// Replaces each runner script among the `files` that `is_checked` with the tests that it loads.
    fn without_scripts(&mut self, mut files: Vec<String>, is_checked: impl Fn(&str) -> bool) -> Vec<String> {
        let (mut seen, mut kept) = (IndexSet::new(), Vec::new());
        files.reverse();
        while let Some(file) = files.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let script = if is_checked(&file) { self.script(&file) } else { None };
            let Some(script) = script.filter(Script::is_replaced) else {
                kept.push(file);
                continue;
            };
            if let Some(line) = script.other_line {
                self.notes.insert(format!(
                    "{file} starts a run of its own, so qa does not load it, nor repeat the rest of its \
                     code, from line {line}. If the tests need that, put it in a helper and pass `-r HELPER`."
                ));
            }
            self.setup.extend(script.setup);
            files.extend(script.tests.into_iter().rev());
        }
        kept
    }
}
