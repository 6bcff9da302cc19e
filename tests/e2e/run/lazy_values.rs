//! A slow value that a module builds on first use is built once for all children, unless a test could tell.

use super::samples::specs;
use crate::support::Project;

const PLAIN: &str =
    "it('reads') { expect(Catalog.all).to eq(%w[a b c d e]); expect(Catalog::SEEN).to eq([1]) }";

/// `Catalog.all` runs `extra`, and logs each build. The examples `last` come after twelve that only read it.
fn project(extra: &str, last: &[&str]) -> Project {
    let catalog = format!(
        "module Source; class << self; attr_accessor :letter; end; self.letter = 'a'; def self.other = 'd'; end
         OPTIONS = {{ letter: 'e' }}
         module Catalog
           SEEN = []
           def self.all
             @all ||= begin
               File.write('builds', 'x', mode: 'a')
               sleep 0.06
               {extra}
               SEEN << 1
               [Source.letter, ENV.fetch('LETTER', 'b'), File.read('letter'), Source.other, OPTIONS[:letter]]
             end
           end
         end"
    );
    let examples = [&[PLAIN; 12][..], last].concat();
    specs(&examples).file("catalog.rb", &catalog).file("letter", "c")
}

#[test]
fn a_child_gets_the_value_only_if_it_would_have_built_the_same() {
    let after = |change: &str, letters: &str| {
        format!("it('differs') {{ {change}; expect(Catalog.all.join).to eq('{letters}') }}")
    };
    let last = [
        "it('has not asked') { expect([Catalog.instance_variables, Catalog::SEEN]).to eq([[], []]) }"
            .to_owned(),
        after("Source.letter = 'z'", "zbcde"),
        after("ENV['LETTER'] = 'z'", "azcde"),
        after("allow(Source).to receive(:other).and_return('z')", "abcze"),
        after("OPTIONS[:letter] = 'z'", "abcdz"),
        after("File.write('letter', 'zz')", "abzzde"),
    ];
    let project = project("", &last.each_ref().map(String::as_str));
    project.run("rspec --jobs 1 -r ./catalog.rb").expect(0, "18 pass");
    // The first two children, the trial, the worker, and the five children whose value differs.
    assert_eq!(project.read("builds").len(), 9);
}

#[test]
fn a_build_that_does_more_than_compute_is_left_to_the_tests() {
    for effect in ["File.write(\"by-#{$$}\", '')", "system('touch', \"by-#{$$}\")"] {
        let project = project(effect, &[]);
        project.run("rspec --jobs 1 -r ./catalog.rb").expect(0, "12 pass");
        assert_eq!(project.sh("ls by-*").lines().len(), 12, "{effect}");
    }
}
