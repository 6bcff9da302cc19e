//! The model of a small suite, which knows which of its tests fail, and the files that it is written as.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framework {
    RSpec,
    Minitest,
}

/// What a test depends on: its path, and the Ruby that is true while it is sound.
pub(super) const DEPENDENCIES: [(&str, &str); 4] = [
    ("lib/left.rb", "Left.sound?"),
    ("lib/right.rb", "Right.sound?"),
    ("../shared/outer.rb", "Outer.sound?"),
    ("../shared/notes.md", "File.read(%w[../shared/notes md].join('.')).include?('true')"),
];

#[derive(Clone)]
pub(super) struct Test {
    pub(super) name: String,
    /// An index into `Suite::files`.
    pub(super) file: usize,
    /// An index into `DEPENDENCIES`.
    pub(super) dependency: usize,
    pub(super) is_broken: bool,
    pub(super) is_skipped: bool,
    /// The suite's own settings leave the test out, unless `--tag slow` asks for it.
    pub(super) is_slow: bool,
}

#[derive(Clone)]
pub(super) struct TestFile {
    pub(super) stem: String,
    pub(super) loads: bool,
}

#[derive(Clone)]
pub(super) struct Suite {
    pub(super) framework: Framework,
    pub(super) files: Vec<TestFile>,
    /// The tests, by a number that follows each through renames.
    pub(super) tests: BTreeMap<usize, Test>,
    pub(super) is_sound: [bool; DEPENDENCIES.len()],
}

impl Framework {
    pub(super) fn name(self) -> &'static str {
        if self == Self::RSpec { "rspec" } else { "minitest" }
    }
}

impl Suite {
    pub(super) fn fails(&self, number: usize) -> bool {
        self.tests
            .get(&number)
            .is_some_and(|test| !test.is_skipped && (test.is_broken || !self.is_sound[test.dependency]))
    }

    pub(super) fn path(&self, file: usize) -> String {
        let kind = if self.framework == Framework::RSpec { "spec" } else { "test" };
        format!("{kind}/{}_{kind}.rb", self.files[file].stem)
    }

    pub(super) fn tests_of(&self, file: usize) -> impl Iterator<Item = (usize, &Test)> {
        self.tests.iter().filter(move |(_, test)| test.file == file).map(|(number, test)| (*number, test))
    }

    pub(super) fn id(&self, number: usize) -> String {
        let Test { name, file, .. } = &self.tests[&number];
        let position = self.tests_of(*file).take_while(|(other, _)| *other != number).count() + 1;
        match self.framework {
            Framework::RSpec => format!("{}[1:{position}]", self.path(*file)),
            Framework::Minitest => format!("Group{file}#{name}"),
        }
    }

    /// Every file of the project, by its path.
    pub(super) fn texts(&self) -> BTreeMap<String, String> {
        let dependencies = DEPENDENCIES.iter().zip(self.is_sound).map(|((path, check), is_sound)| {
            let module = check.split('.').next().unwrap();
            ((*path).to_owned(), format!("module {module}\n  def self.sound?\n    {is_sound}\n  end\nend\n"))
        });
        dependencies.chain((0..self.files.len()).map(|file| (self.path(file), self.text(file)))).collect()
    }

    fn text(&self, file: usize) -> String {
        let is_rspec = self.framework == Framework::RSpec;
        let mut lines =
            vec!["require 'left'\nrequire 'right'\nrequire_relative '../../shared/outer'".to_owned()];
        if !self.files[file].loads {
            lines.push("raise 'unloadable'".to_owned());
        }
        lines.push(match is_rspec {
            true => format!("RSpec.describe 'Group{file}' do"),
            false => format!("require 'minitest/autorun'\nclass Group{file} < Minitest::Test"),
        });
        for (_, Test { name, dependency, is_broken, is_skipped, is_slow, .. }) in self.tests_of(file) {
            lines.push(match (is_rspec, is_skipped) {
                (true, false) => format!("  it '{name}', slow: {is_slow} do"),
                (true, true) => format!("  xit '{name}', slow: {is_slow} do"),
                (false, false) => format!("  def {name}"),
                (false, true) => format!("  def {name}\n    skip"),
            });
            lines.push(format!(
                "    Process.kill(ENV['SIGNAL'], ENV['RUNNER'].to_i) && sleep if ENV['AT'] == '{name}'"
            ));
            lines.push(format!("    raise if {is_broken} || !{}\n  end", DEPENDENCIES[*dependency].1));
        }
        lines.join("\n") + "\nend\n"
    }
}
