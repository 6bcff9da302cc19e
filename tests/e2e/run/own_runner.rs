//! qa loads the files that the project's own runner would, and names those with tests that it leaves out.

use crate::support::Project;

const NOT_RUN: &str = "not run";
const BOMB: &str = "abort 'this file must not be loaded'";

fn minitest(class: &str) -> String {
    format!("require 'minitest/autorun'\nclass {class} < Minitest::Test\n  def test_it; end\nend\n")
}

fn test_unit(class: &str) -> String {
    format!("require 'test/unit'\nclass {class} < Test::Unit::TestCase\n  def test_it; end\nend\n")
}

/// The classes of the tests that a command line lists, and what it says on standard error.
#[track_caller]
fn listed(project: &Project, words: &str) -> (String, String) {
    let output = project.qa(&format!("{words} --list"));
    let mut classes: Vec<_> =
        output.exits(0).lines().iter().map(|id| id.trim_end_matches("#test_it")).collect();
    classes.sort_unstable();
    (classes.join(" "), output.stderr.clone())
}

fn rails() -> Project {
    let files =
        [("models/cart", "Cart"), ("slow/slow", "Slow"), ("system/shop", "Shop"), ("fixtures/a", "Fixture")];
    files
        .iter()
        .fold(Project::new(), |project, (file, class)| {
            project.file(&format!("test/{file}_test.rb"), &minitest(class))
        })
        .file("config/application.rb", "")
        .file("test/models/test_data.rb", BOMB)
}

#[test]
fn minitest_specs_run_from_spec_and_are_named_beside_a_test_folder() {
    let project = Project::new()
        .file("spec/spec_helper.rb", "require 'minitest/autorun'")
        .file("spec/a_spec.rb", "require 'spec_helper'\ndescribe('a') { it('fails') { flunk } }");
    project.run("minitest spec").expect(1, "1 fail");
    project.qa("").exits(1).says("qa minitest").never_says(NOT_RUN);
    project.write("test/b_test.rb", &minitest("B"));
    project.run("minitest").expect(0, "1 pass").says("outside test/: spec/a_spec.rb.");
}

#[test]
fn rspec_names_what_its_pattern_misses_and_no_support_file() {
    let spec = "RSpec.describe('a') { it('runs') {} }";
    let project = ["a_spec", "b_specs", "slow/c_spec", "fixtures/d", "support/e"]
        .iter()
        .fold(Project::new(), |project, name| project.file(&format!("spec/{name}.rb"), spec))
        .file("spec/sharing.rb", "RSpec.shared_examples 'b' do\n  describe('c') { it('runs') {} }\nend")
        .file(".rspec", "--exclude-pattern 'spec/slow/*'");
    let run = project.run("rspec");
    run.expect(0, "1 pass")
        .says("not named *_spec.rb: spec/b_specs.rb.")
        .says("leaves it out: spec/slow/c_spec.rb.");
    project.run("rspec --exclude slow --exclude b_specs.rb").expect(0, "1 pass").never_says(NOT_RUN);
    project.run("rspec spec/a_spec.rb").expect(0, "1 pass").never_says(NOT_RUN);
}

#[test]
fn files_of_another_framework_or_behind_a_link_are_named() {
    let project = Project::new()
        .file("test/a_test.rb", &minitest("A"))
        .file("test/b_spec.rb", "RSpec.describe('b') { it('runs') {} }")
        .file("more/c_test.rb", &minitest("C"));
    project.sh("ln -s ../more test/more && ln -s .. test/circle").exits(0);
    let run = project.run("minitest");
    run.expect(0, "1 pass").says("for `qa rspec`: test/b_spec.rb.").says("a folder: test/more/c_test.rb.");
}

#[test]
fn helpers_are_left_for_the_tests_to_require() {
    let project = Project::new()
        .file(
            "test/test_helper.rb",
            "begin\n  require 'test_extra_helper'\nrescue LoadError\nend\nrequire 'base'",
        )
        .file("test/test_extra_helper.rb", "require 'an_optional_gem'")
        .file("test/base.rb", &minitest("Base"))
        .file("test/support/test_server.rb", BOMB)
        .file("test/test_data.rb", BOMB)
        .file("test/a_test.rb", "require 'test_helper'\nclass A < Base; end");
    assert_eq!(listed(&project, "minitest"), ("A Base".into(), String::new()));
}

#[test]
fn the_rakefiles_task_chooses_the_files_and_sets_them_up() {
    let rakefile = "
        require 'rake/testtask'
        slow = FileList['test/slow/*']
        namespace :test do
          Rake::TestTask.new(:unit) do |t|
            t.libs << 'test' << 'test/lib'
            t.ruby_opts << '-rfirst'
            t.test_files = FileList['test/**/*_{check,test}.rb'].exclude('test/old/*') - slow
          end
          Rake::TestTask.new(:slow) { |t| t.test_files = slow }
        end
        task default: 'test:unit'
    ";
    let project = Project::new()
        .file("Rakefile", rakefile)
        .file("test/lib/first.rb", "FIRST = 1")
        .file("test/a_check.rb", &format!("FIRST\n{}", minitest("A")))
        .file("test/b_test.rb", &minitest("B"))
        .file("test/test_tool.rb", BOMB)
        .file("test/old/c_test.rb", &format!("{BOMB}\n{}", minitest("Old")))
        .file("test/slow/d_test.rb", &minitest("Slow"));
    project.sh("rake").exits(0).says("2 runs");
    let (classes, said) = listed(&project, "minitest");
    assert_eq!(classes, "A B");
    assert!(said.contains("test task leaves them out: test/old/c_test.rb, test/slow/d_test.rb."), "{said}");
    assert_eq!(listed(&project, "minitest test/a_check.rb").0, "A");
    assert_eq!(listed(&project, "minitest test/slow").0, "Slow");
    assert_eq!(listed(&project, "minitest Slow#test_it").0, "Slow");
}

#[test]
fn a_task_whose_files_take_code_to_work_out_leaves_the_choice_to_the_names() {
    for setting in [
        "t.test_files = FileList['test/a*'].select { |file| file }",
        "t.pattern = 'test/a*'\nt.pattern = 'test/b*' if ENV['B']",
        "files = FileList['test/a*']\nfiles.include('test/b*')\nt.test_files = files",
    ] {
        let project = Project::new()
            .file("Rakefile", &format!("Rake::TestTask.new do |t|\n{setting}\nend"))
            .file("test/a_test.rb", &minitest("A"))
            .file("test/b_test.rb", &minitest("B"));
        assert_eq!(listed(&project, "minitest").0, "A B", "{setting}");
    }
}

#[test]
fn a_script_that_starts_a_run_is_never_loaded_whatever_its_name() {
    let script = "
        here = File.dirname(__FILE__)
        $LOAD_PATH.unshift(File.join(here, 'lib'))
        require 'test/unit'
        require 'first'
        File.write('script-ran', '')
        exit Test::Unit::AutoRunner.run(true, here)
    ";
    for name in ["test/run-test.rb", "test/run.rb", "test/test_everything.rb"] {
        let project = Project::new()
            .file(name, script)
            .file("test/lib/first.rb", "FIRST = 1")
            .file("test/test_a.rb", &format!("FIRST\n{}", test_unit("A")));
        for targets in ["", "test", name, "test/test_a.rb"] {
            let (classes, said) = listed(&project, &format!("test-unit {targets}"));
            assert!(classes == "A" && said.contains("from line 5"), "{name} {targets}: {classes} {said}");
        }
        assert!(!project.exists("script-ran"));
    }
}

#[test]
fn a_script_that_gathers_tests_stands_for_them() {
    for (name, script) in [
        ("test/ts_all.rb", "require 'tc_a'\nrequire_relative 'tc_b'"),
        ("test/test_all.rb", "Dir[File.join(__dir__, 'tc_*.rb')].sort.each { |file| load file }"),
        ("test/all.rb", "%w[a b].each { |name| require \"tc_#{name}\" }"),
    ] {
        let project = Project::new()
            .file(name, script)
            .file("test/tc_a.rb", &test_unit("A"))
            .file("test/tc_b.rb", &test_unit("B"))
            .file("test/test_c.rb", &test_unit("C"));
        let output = project.qa("test-unit --list --format json");
        let tests = output.exits(0).never_says(NOT_RUN).json();
        let mut files: Vec<_> =
            tests.as_array().unwrap().iter().map(|test| test["home"].as_str().unwrap()).collect();
        files.sort_unstable();
        assert_eq!(files, ["test/tc_a.rb", "test/tc_b.rb", "test/test_c.rb"], "{name}");
    }
}

#[test]
fn a_suite_with_no_usual_name_is_found_by_its_tests() {
    let project = Project::new().file("test/test.rb", &minitest("A")).file("test/tool.rb", BOMB);
    assert_eq!(listed(&project, "minitest"), ("A".into(), String::new()));
}

#[test]
fn rails_folders_and_variables_choose_as_in_rails() {
    let (classes, said) = listed(&rails(), "minitest");
    assert_eq!(classes, "Cart Slow");
    assert!(said.contains("`bin/rails test` leaves it out: test/system/shop_test.rb."), "{said}");
    assert_eq!(listed(&rails(), "minitest test/models test/system").0, "Cart Shop");
    assert_eq!(listed(&rails().env("DEFAULT_TEST", "test/{slow,system}/*_test.rb"), "minitest").0, "Slow");
    let excluding = rails().env("DEFAULT_TEST_EXCLUDE", "test/slow/**/*_test.rb");
    assert_eq!(listed(&excluding, "minitest").0, "Cart Fixture Shop");
    assert_eq!(listed(&excluding, "minitest Slow#test_it").0, "Slow");
    let booting = rails().file("config/boot.rb", "ENV['DEFAULT_TEST'] ||= 'test/models/*_test.rb'");
    assert_eq!(listed(&booting, "minitest").0, "Cart");
    let old = rails().file("Gemfile.lock", "GEM\n  specs:\n    railties (7.1.5)\n");
    assert_eq!(listed(&old, "minitest").0, "Cart Fixture Slow");
}

#[test]
fn a_range_chooses_the_tests_that_have_a_line_in_it() {
    let tests = "
        require 'minitest/autorun'
        class A < Minitest::Test
          def test_a
            pass
          end

          def test_b; end
          def test_c; end
        end
    ";
    let project = rails().file("test/a_test.rb", tests);
    for (lines, expected) in
        [("5-7", "A#test_a A#test_b"), ("6-99", "A#test_b A#test_c"), ("1-3:8", "A#test_a A#test_c")]
    {
        assert_eq!(listed(&project, &format!("minitest test/a_test.rb:{lines}")).0, expected);
    }
    project.qa("minitest test/a_test.rb:6-6").exits(64).says("no test at test/a_test.rb:6-6");
}

#[test]
fn test_before_a_target_is_a_command_and_not_the_folder() {
    let project = rails().file("plugin/test/p_test.rb", &minitest("Plugin"));
    assert_eq!(listed(&project, "test test/models/cart_test.rb").0, "Cart");
    assert_eq!(listed(&project, "test ./test/slow").0, "Slow");
    assert_eq!(listed(&project, "test Cart#test_it").0, "Cart");
    assert_eq!(listed(&project, "test").0, "Cart Slow");
    let (classes, said) = listed(&project, "test plugin/test/p_test.rb");
    assert!(classes == "Plugin" && said.contains("write `test/`"), "{classes} {said}");
    assert_eq!(listed(&project, "test plugin/test").0, "Cart Fixture Plugin Shop Slow");
}
