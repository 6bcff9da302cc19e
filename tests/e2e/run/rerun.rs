//! Every command that qa prints to rerun a test does rerun it, and no other.

use crate::support::Project;

/// Fails every other time, or always with `ALWAYS`.
const FLAKE: &str = "n = File.size?('../n').to_i; File.write('../n', 'x' * (n + 1)); raise 'boom' if n.even? || ENV['ALWAYS']";

#[track_caller]
fn assert_rerunnable(files: &[(&str, &str)], words: &str) {
    let project = Project::new();
    for (name, text) in files {
        let framework = if words.starts_with("minitest") { "require 'minitest/autorun'\n" } else { "" };
        project.write(name, &format!("{framework}{}", text.replace("FLAKE", FLAKE)));
    }
    let (framework, rest) = words.split_once(' ').unwrap_or((words, ""));
    project.qa(&format!("{framework} --runs 4 --jobs 1 {rest}")).exits(1);
    let project = project.env("ALWAYS", "1");
    let summary = project.qa(&format!("{framework} --archive=false {rest}"));
    for printed in [summary, project.qa("flaky show 1"), project.qa("flaky issue 1")] {
        let command =
            printed.lines().into_iter().rfind(|line| line.trim().starts_with(&format!("qa {framework}")));
        let command = command.unwrap_or_else(|| panic!("no command in {printed}"));
        project
            .sh(&format!("QA_ARCHIVE=false QA_FAIL_FAST=true {command}"))
            .exits(1)
            .says("boom")
            .never_says("1 passed");
    }
}

#[test]
fn a_test_outside_the_default_files_is_found() {
    let (flaky, sound) = ("describe('A') { it('x (y)') { FLAKE } }", "describe('B') { it('x') {} }");
    assert_rerunnable(&[("spec/a_spec.rb", flaky)], "minitest spec/a_spec.rb");
    assert_rerunnable(&[("test/spec_a.rb", flaky), ("test/spec_b.rb", sound)], "minitest 'test/spec_*.rb'");
    assert_rerunnable(
        &[("config/application.rb", ""), ("test/system/a_test.rb", flaky)],
        "minitest test/system",
    );
}

#[test]
fn an_inherited_test_is_found() {
    let lint = ("lib/lint.rb", "module Lint; def test_x; FLAKE; end; end");
    let class = "require 'lint'; class A < Minitest::Test; include Lint; end";
    assert_rerunnable(&[lint, ("test/a_test.rb", class)], "minitest");
    assert_rerunnable(&[lint, ("checks/a_test.rb", class)], "minitest checks");
}

#[test]
fn a_name_may_look_like_a_flag_or_hold_control_characters() {
    assert_rerunnable(&[("test/a_test.rb", "describe('--verbose') { it('prints') { FLAKE } }")], "minitest");
    assert_rerunnable(&[("test/a_test.rb", r#"describe('A') { it("\t and \n") { FLAKE } }"#)], "minitest");
}

#[test]
fn the_load_path_and_the_frameworks_flags_are_repeated() {
    let spec = ("spec/a_spec.rb", "require 'h'; RSpec.describe(X + Y) { it('x') { FLAKE } }");
    assert_rerunnable(
        &[spec, ("extra/h.rb", "X = 'a'"), ("extra/y.rb", "Y = 'b'")],
        "rspec -I extra -- -r y",
    );
}
