//! `script/compare`. The suites here read `NATIVE`, which only their native command sets, to differ on purpose.

use crate::support::{Output, Project, QA, repository};

const SPEC: &str = r#"
    RSpec.describe "Cart" do
      it("passes") { expect(1).to eq(1) }
      it("fails") { expect(1).to eq(2) }
      it("is skipped") { skip }
    end
"#;

const MINITEST: &str = r#"
    require "minitest/autorun"
    class CartTest < Minitest::Test
      def test_passes; pass; end
      def test_raises; raise "no"; end
      def test_is_skipped; skip; end
    end
"#;

const TEST_UNIT: &str = r#"
    require "test/unit"
    class CartTest < Test::Unit::TestCase
      test("passes") { notify("noted") }
      test("fails") { flunk }
      test("is omitted") { omit }
    end
"#;

/// Runs the script in the project's folder. `words` are a line of shell.
fn compare(project: &Project, words: &str) -> Output {
    project.sh(&format!("'{}' --qa '{QA}' {words}", repository().join("script/compare").display()))
}

/// A project whose one test runs this code.
fn project_that_runs(code: &str) -> Project {
    Project::new().file("spec/cart_spec.rb", &format!("RSpec.describe('Cart') {{ it('runs') {{ {code} }} }}"))
}

fn compare_rspec(project: &Project) -> Output {
    compare(project, "--native 'NATIVE=1 rspec' . rspec")
}

#[test]
fn an_ordinary_suite_matches_in_each_framework() {
    for (file, text, words) in [
        ("spec/cart_spec.rb", SPEC, "--native rspec . rspec"),
        ("test/cart_test.rb", MINITEST, "--native 'ruby test/cart_test.rb' . minitest"),
        ("test/cart_test.rb", TEST_UNIT, "--native 'ruby test/cart_test.rb' . test-unit"),
    ] {
        let project = Project::new().file(file, text);
        compare(&project, words).exits(0).says("match   project: 1 passed, 1 failed, 1 skipped, exit 1");
        assert!(!project.exists(".qa"), "the checkout itself was run");
    }
}

#[test]
fn outcomes_and_tests_that_one_side_ran_are_listed() {
    let spec = r#"
        RSpec.describe "Cart" do
          it("differs") { expect(ENV["NATIVE"]).to eq("1") }
          it("is the same") {}
          it("runs natively") {} if ENV["NATIVE"]
        end
        RSpec.describe("Till") { it("runs under qa") {} } unless ENV["NATIVE"]
    "#;
    compare_rspec(&Project::new().file("spec/cart_spec.rb", spec))
        .exits(1)
        .says("exit status: exit 0 natively, exit 1 under qa")
        .says("test spec/cart_spec.rb[1:1]: passed natively, failed under qa")
        .never_says("[1:2]")
        .says("test spec/cart_spec.rb[1:3]: passed natively, not run under qa")
        .says("test spec/cart_spec.rb[2:1]: not run natively, passed under qa");
}

#[test]
fn an_exit_status_alone_is_a_difference() {
    compare(&project_that_runs(""), "--native 'rspec; exit 3' . rspec")
        .exits(1)
        .says("exit status: exit 3 natively, exit 0 under qa");
}

#[test]
fn the_second_run_has_the_archive_of_the_first() {
    let project =
        project_that_runs("raise if File.exist?('ran') && Dir.exist?('.qa'); File.write('ran', '')");
    compare_rspec(&project).exits(1).says("first run: same; second run: exit 1, 1 test");
}

#[test]
fn files_that_are_left_different_are_listed() {
    let project = project_that_runs(
        "native = ENV['NATIVE']; File.write(native ? 'a' : 'b', ''); File.write('text', native ? 'x' : 'y'); \
         File.write('stamp', native && rand)",
    );
    compare_rspec(&project)
        .exits(1)
        .says("first run: 4 files")
        .says("  file a: empty natively, absent under qa")
        .says("  file b: absent natively, empty under qa")
        .says("  file text: content 11f6ad8e natively, content 95cb0bfd under qa")
        .says("  file stamp: content ");
}

#[test]
fn files_that_differ_between_native_runs_are_noise() {
    let project = project_that_runs(
        "require 'fileutils'; id = Random.urandom(8).unpack1('H*'); File.write('stamp', id); \
         FileUtils.mkdir_p('log/' + id); File.write('log/' + id + '/a', ''); File.write('log/.keep', '')",
    );
    compare_rspec(&project).exits(0).says("noise: file stamp").says("noise: file log/");
}

#[test]
fn a_list_gets_a_line_for_each_project_and_the_share() {
    let list = r#"[
        {"name": "same", "directory": "shop", "framework": "rspec", "native": "rspec", "args": []},
        {"name": "fewer", "directory": "shop", "framework": "rspec", "native": "rspec", "args": ["--filter", "fails"]},
        {"name": "nothing", "directory": "shop", "framework": "rspec", "native": "true", "args": []}
    ]"#;
    let project = Project::new().file("shop/spec/cart_spec.rb", SPEC).file("list.json", list);
    compare(&project, "--list list.json --checkouts . --save saved")
        .exits(1)
        .says("match   same:")
        .says("DIFFERS fewer:")
        .says("ERROR   nothing: the native command ran no test")
        .says("1 of 3 match");
    assert!(project.read("saved/fewer/differences.txt").contains("[1:1]: passed natively, not run under qa"));
    compare(&project, "--list list.json --checkouts . other").exits(2).says("has no project named other");
}
