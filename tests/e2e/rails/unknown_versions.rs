//! An integration that does not understand its gem says so, and the suite runs as it does natively.

use super::configurations::library;
use super::simplecov;
use crate::support::{Project, Run};

#[track_caller]
fn runs_in_one_process(project: Project, counts: &str, reason: &str) -> Run {
    let run = project.env("MEETING_SIZE", "1").run("rspec");
    run.expect(0, counts).says(reason).says("so it runs in one process");
    assert!(run.tests.iter().all(|test| test["extra"]["process"] == run.tests[0]["extra"]["process"]));
    run
}

fn with_helper(helper: &str) -> Project {
    simplecov::suite().file("spec/helper.rb", &format!("{helper}\nrequire 'sides'"))
}

#[test]
fn a_later_simplecov() {
    let project = simplecov::suite().env("STAND_IN_VERSION", "2.0.0");
    let run =
        runs_in_one_process(project, "2 pass", "uses SimpleCov 2.0.0, in which qa cannot merge coverage");
    simplecov::reports_once(&run, "5 / 5");
}

#[test]
fn coverage_that_another_tool_measures() {
    let helper = "require 'coverage'
                  Coverage.start
                  at_exit { p Coverage.result.find { |path, _| path.end_with?('/sides.rb') }.last.compact }";
    runs_in_one_process(with_helper(helper), "2 pass", "measures coverage without SimpleCov")
        .says("[1, 1, 1, 1, 1]");
}

#[test]
fn an_active_record_whose_databases_cannot_be_renamed() {
    let helper =
        "connect 'notes.db'\nActiveRecord::DatabaseConfigurations::HashConfig.undef_method(:_database=)";
    runs_in_one_process(library(helper), "2 pass", "in which qa cannot give each worker its own database");
}

#[test]
fn a_sequel_that_connects_in_another_way() {
    let stand_in = "module Sequel; VERSION = '9.0'; DATABASES = []; end";
    runs_in_one_process(with_helper(stand_in), "2 pass", "uses Sequel 9.0, in which qa cannot");
}

#[test]
fn a_database_cleaner_with_other_strategies() {
    let stand_in = "module DatabaseCleaner; module ActiveRecord; class Base; end; end; end";
    runs_in_one_process(with_helper(stand_in), "2 pass", "uses DatabaseCleaner, in which qa cannot");
}

#[test]
fn a_rails_that_keeps_its_parallelize_hooks_elsewhere() {
    let stand_in = "module ActiveSupport; module Testing; class Parallelization; end; end; end";
    runs_in_one_process(with_helper(stand_in), "2 pass", "call the parallelize_setup");
}

#[test]
fn a_parallel_tests_with_no_file_of_pids() {
    let stand_in = "module ParallelTests; def self.number_of_running_processes; end; end";
    runs_in_one_process(with_helper(stand_in), "2 pass", "have one worker wait for the others");
}
