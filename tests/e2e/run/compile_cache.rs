//! The cache of compiled Ruby never changes a verdict.

use super::samples::fresh_specs;
use crate::support::Project;

/// The cache is filled only while a run lasts, so the first run waits for it.
const SPEC: &str = "require 'value'
it 'prints' do
  sleep 0.02 while File.exist?('first') && Dir.glob('.qa/compiled/**/value.rb.iseq', File::FNM_DOTMATCH).empty?
  print Value::N
end";

/// Its example prints `Value::N` from `lib/value.rb`, which has been compiled.
fn cached(project: Project) -> Project {
    project.write("first", "");
    assert_eq!(printed(&project), "1");
    project.sh("rm first").exits(0);
    project
}

fn with_value(source: &str) -> Project {
    cached(fresh_specs(&[SPEC]).file("lib/value.rb", source))
}

fn printed(project: &Project) -> String {
    project.run("rspec").expect(0, "1 pass").test("prints").output()
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = with_value("module Value; N = 1; end");
    project.sh("cp -p lib/value.rb old").exits(0);
    project.write("lib/value.rb", "module Value; N = 2; end");
    project.sh("touch -r old lib/value.rb").exits(0);
    assert_eq!(printed(&project), "2");
}

#[test]
fn a_link_that_leads_elsewhere_is_followed() {
    let same = "module Value; N = File.basename(__dir__); end";
    let project = fresh_specs(&[SPEC]).file("1/value.rb", same).file("2/value.rb", same);
    project.sh("mkdir lib && ln -s ../1/value.rb lib").exits(0);
    let project = cached(project);
    project.sh("ln -sf ../2/value.rb lib").exits(0);
    assert_eq!(printed(&project), "2");
}

#[test]
fn damaged_entries_are_passed_over() {
    let project = with_value("module Value; N = 1; end");
    for damage in ["truncate -s -40 \"$0\"", ": >\"$0\"", "rm \"$0\" && mkdir \"$0\""] {
        project
            .sh(&format!("find .qa/compiled -name value.rb.iseq -exec sh -c '{damage}' {{}} ';'"))
            .exits(0);
        assert_eq!(printed(&project), "1");
    }
}

#[test]
fn warnings_and_coverage_are_not_lost_to_it() {
    let project = with_value("module Value; N = 1; def a; unused = 1; end; end");
    project.run("rspec -- --warnings").says("assigned but unused variable - unused");
    let spy = "require 'coverage'\nCoverage.start\nrequire 'value'
               puts \"covered: #{Coverage.peek_result.keys.grep(/value/).size}\"";
    project.file("spy.rb", spy).run("rspec -r spy.rb").says("covered: 1");
}
