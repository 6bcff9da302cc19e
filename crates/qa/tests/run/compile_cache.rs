//! The cache of compiled Ruby never changes a verdict.

use crate::samples::specs;
use crate::support::{Project, Ruby, wait_until};

/// Its example prints `Value::N`, from a file that has been compiled.
fn cached(ruby: &Ruby) -> Project {
    let project = specs(&["require 'value'\nit('prints') { print Value::N }"]).on(ruby);
    project.write("lib/value.rb", "module Value; N = 1; end");
    assert_eq!(printed(&project), "1");
    project
}

fn await_entry(project: &Project) {
    assert!(wait_until(|| !project.sh("find .qa/compiled -name value.rb.iseq").stdout.is_empty()));
}

fn printed(project: &Project) -> String {
    project.run("rspec").expect(0, "1 pass").test("prints").output()
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    for ruby in Ruby::all() {
        let project = cached(&ruby);
        if ruby == Ruby::System {
            await_entry(&project);
        }
        project.sh("cp -p lib/value.rb old && echo -n 'module Value; N = 2; end' >lib/value.rb && touch -r old lib/value.rb").exits(0);
        assert_eq!(printed(&project), "2");
    }
}

#[test]
fn a_link_that_leads_elsewhere_is_followed() {
    let same = "module Value; N = File.basename(__dir__); end";
    let project = cached(&Ruby::System).file("one/value.rb", same).file("two/value.rb", same);
    for folder in ["one", "one", "two"] {
        project.sh(&format!("ln -sf ../{folder}/value.rb lib/value.rb")).exits(0);
        assert_eq!(printed(&project), folder);
    }
}

#[test]
fn damaged_entries_are_passed_over() {
    for damage in ["truncate -s -40 \"$0\"", ": >\"$0\"", "rm \"$0\" && mkdir \"$0\""] {
        let project = cached(&Ruby::System);
        await_entry(&project);
        project
            .sh(&format!("find .qa/compiled -name value.rb.iseq -type f -exec sh -c '{damage}' {{}} ';'"))
            .exits(0);
        assert_eq!(printed(&project), "1");
    }
}

#[test]
fn warnings_and_coverage_are_not_lost_to_it() {
    let project =
        cached(&Ruby::System).file("lib/value.rb", "module Value; N = 1; def a; unused = 1; end; end");
    printed(&project);
    printed(&project);
    project.run("rspec -- --warnings").says("assigned but unused variable - unused");
    let spy = "require 'coverage'\nCoverage.start\nrequire 'value'\nputs \"covered: #{Coverage.peek_result.keys.grep(/value/).size}\"";
    project.file("spy.rb", spy).run("rspec -r spy.rb").says("covered: 1");
}
