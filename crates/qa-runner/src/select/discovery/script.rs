//! Recognises a runner script: a file that defines no test, and starts a run or loads the test files.

use std::path::Path;

use qa_suite::Framework;
use qa_suite::layout::{has_spec_name, has_test_name, is_helper, is_support};
use tree_sitter::Node;

use super::expression::Evaluator;
use super::setup::Setup;
use super::source::{
    Call, Source, children, defines_tests, descendants, is_definition, may_define_tests, read_text,
};
use crate::select::files::{relative, ruby_files};

/// The starts of the features that belong to a test framework or extend it.
const FRAMEWORK_FEATURES: [&str; 3] = ["test/unit", "test-unit", "minitest"];

#[derive(Debug, Default)]
pub(super) struct Script {
    /// The test files that it loads, as far as its source tells.
    pub(super) tests: Vec<String>,
    pub(super) setup: Setup,
    /// It runs the tests while it loads, so loading it would run them outside qa's control.
    pub(super) starts_run: bool,
    /// The first line that does something which `tests` and `setup` do not stand for.
    pub(super) other_line: Option<usize>,
    has_loop: bool,
}

impl Script {
    /// `None` if the file is no runner script.
    pub(super) fn read(file: &str, framework: Framework, project: &Path) -> Option<Self> {
        let text = read_text(file, project);
        if is_helper(file) || may_define_tests(&text) {
            return None;
        }
        let is_foreign = framework.other_shown_by(&text).is_some();
        let source = Source::parse(file, text).filter(|source| !source.root().has_error())?;
        let (mut script, mut evaluator) = (Self::default(), Evaluator::new(&source, project));
        for statement in children(source.root()) {
            if script.follow(statement, &mut evaluator).is_none() {
                script.other_line.get_or_insert(statement.start_position().row + 1);
            }
        }
        if is_foreign {
            script.setup = Setup::default();
        }
        script.tests.retain(|test| test != file);
        // A file that loads one other may be that test under other conditions.
        let gathers = script.tests.len() > usize::from(!script.has_loop);
        (script.starts_run || gathers).then_some(script)
    }

    /// Whether qa loads the script's tests in its place. A script that only gathers tests is loaded after all
    /// if it has code of its own, since the tests may need that.
    pub(super) fn is_replaced(&self) -> bool {
        self.starts_run || self.other_line.is_none()
    }

    /// Takes in one statement. Returns `None` if it does more than qa can repeat.
    fn follow<'a>(&mut self, statement: Node<'a>, evaluator: &mut Evaluator<'a>) -> Option<()> {
        let source = evaluator.source;
        let (text, condition) = (source.text(statement), statement.child_by_field_name("condition"));
        if condition.is_some_and(|condition| {
            source.text(condition).contains("__FILE__ ==") || source.text(condition).contains("== __FILE__")
        }) {
            return Some(());
        }
        let mut calls = descendants(statement, |node| {
            source.call(node).is_none_or(|call| call.name != "at_exit") && !is_definition(node)
        })
        .filter_map(|node| source.call(node));
        if let Some(call) = calls.find(|call| starts_run(call, source)) {
            self.starts_run = true;
            self.collect_folder(&call, evaluator);
            return Some(());
        }
        if text.starts_with("$:") || text.starts_with("$LOAD_PATH") {
            let change = statement.child_by_field_name("body").unwrap_or(statement);
            let folders = match source.call(change) {
                Some(call) => call.arguments,
                None => vec![change.child_by_field_name("right")?],
            };
            for folder in folders {
                evaluator
                    .list(folder)?
                    .iter()
                    .for_each(|folder| self.setup.add_folder(folder, evaluator.project));
            }
            return Some(());
        }
        evaluator.follow(statement);
        match source.call(statement) {
            Some(call) if is_require(&call) => self.require(&call, evaluator),
            Some(call) => self.follow_loop(&call, evaluator),
            None => {
                let name =
                    statement.child_by_field_name("left").filter(|_| statement.kind() == "assignment")?;
                let is_path = name.kind() == "identifier" && evaluator.list(name).is_some();
                (is_path || source.text(name) == "$VERBOSE").then_some(())
            }
        }
    }

    /// Follows a loop that requires each item of a list, or runs each in a process of its own.
    fn follow_loop<'a>(&mut self, call: &Call<'a>, evaluator: &Evaluator<'a>) -> Option<()> {
        let (source, block) = (evaluator.source, call.block?);
        let (items, parameter) = (evaluator.items(call)?, source.parameter(block)?);
        let spawns = source.calls(block).any(|call| ["system", "sh", "spawn", "ruby"].contains(&call.name));
        if spawns && items.iter().any(|item| has_test_name(item)) {
            self.starts_run = true;
            self.tests.extend(items);
            return Some(());
        }
        let require = source.calls(block).find(is_require)?;
        self.has_loop = true;
        let mut inner = evaluator.clone();
        items.into_iter().try_for_each(|item| {
            inner.bind(parameter, item);
            self.require(&require, &inner)
        })
    }

    fn require(&mut self, call: &Call<'_>, evaluator: &Evaluator<'_>) -> Option<()> {
        let (feature, project) = (evaluator.text(*call.arguments.first()?)?, evaluator.project);
        let beside = project.join(&evaluator.source.file).with_file_name(&feature);
        let file = match call.name {
            "require_relative" => self.setup.resolve(beside.to_str()?, project),
            _ => self.setup.resolve(&feature, project),
        };
        match file {
            Some(file) if is_test_file(&file, project) => self.tests.push(file),
            Some(file) => drop(self.setup.requires.insert(file)),
            None if FRAMEWORK_FEATURES.iter().any(|start| feature.starts_with(start)) => {
                self.setup.requires.insert(feature);
            }
            None => return (feature == "rubygems").then_some(()),
        }
        Some(())
    }

    /// Adds the files that test-unit's collector finds for `AutoRunner.run(true, folder)`.
    fn collect_folder(&mut self, call: &Call<'_>, evaluator: &Evaluator<'_>) {
        let folder = call.arguments.get(1).filter(|_| call.receiver_text.ends_with("AutoRunner"));
        if let Some(folder) = folder.and_then(|folder| evaluator.text(*folder)) {
            let folder = relative(Path::new(&folder), evaluator.project);
            self.setup.add_folder(&folder, evaluator.project);
            self.tests.extend(ruby_files(&folder, evaluator.project).filter(|file| has_test_name(file)));
        }
    }
}

fn is_require(call: &Call<'_>) -> bool {
    call.receiver.is_none() && ["require", "require_relative", "load"].contains(&call.name)
}

/// Whether the call is a framework's entry point, or hands this process over to another.
fn starts_run(call: &Call<'_>, source: &Source) -> bool {
    let receiver = call.receiver_text;
    match call.name {
        "run" | "start" => {
            let is_framework = ["Test::Unit", "Minitest", "MiniTest", "RSpec::Core"]
                .iter()
                .any(|name| receiver.starts_with(name));
            is_framework
                && (receiver.contains("Runner") || receiver.ends_with("Unit.new") || !receiver.contains(':'))
        }
        "exec" => receiver.is_empty(),
        "exit" => {
            call.arguments.iter().flat_map(|status| source.calls(*status)).any(|call| call.name == "system")
        }
        _ => false,
    }
}

fn is_test_file(file: &str, project: &Path) -> bool {
    let is_named = (has_test_name(file) || has_spec_name(file)) && !file.starts_with("lib/");
    !is_helper(file) && !is_support(file) && (is_named || defines_tests(file, &read_text(file, project)))
}
