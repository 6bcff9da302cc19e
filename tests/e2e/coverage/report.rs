//! `--coverage`, `--save-lcov` and `qa covers`.

use serde_json::Value;

use super::shop::Shop;
use crate::support::{Project, Ruby};

/// SimpleCov writes its own result in LCOV's form, and its raw counts beside it.
const SIMPLECOV: &str = r##"
    require 'simplecov'
    SimpleCov.start { enable_coverage :branch if ENV['BRANCH']; add_filter '/spec/'; track_files 'lib/*.rb' }
    SimpleCov.at_exit do
      files = SimpleCov.result.files.sort_by(&:filename)
      File.write('raw.json', JSON.generate(files.map(&:coverage_data)))
      File.write('simplecov.info', files.map do |file|
        lines = file.lines.select { |line| line.covered? || line.missed? }
        counts = lines.map { |line| "DA:#{line.number},#{line.coverage}\n" }.join
        "SF:#{file.project_filename[1..]}\n#{counts}LF:#{lines.size}\nLH:#{file.covered_lines.size}\nend_of_record\n"
      end.join)
    end
    autoload :Late, 'late'"##;

#[test]
fn every_count_equals_a_serial_simplecov_runs_and_simplecov_sees_no_difference() {
    let late = "module Late\n  def self.sign(n)\n    n > 0 ? 1 : -1\n  end\n  # :nocov:\n  def self.hidden\n    1\n  end\n  # :nocov:\nend\n";
    let shop = Shop::new("rspec").file("spec/spec_helper.rb", SIMPLECOV).file(".rspec", "-r spec_helper");
    let shop = shop.file("lib/late.rb", late).file("lib/unused.rb", "# Idle.\nUNUSED = 1\n");
    let project = shop.tests("money/tax", &[("late", "Late.sign(1)")]).project;
    for (variable, modes) in
        [("BRANCH", ["", "--preload per-worker"]), ("LINES", ["--squash none", "--squash all"])]
    {
        let take = |command: &str| {
            project.sh(&format!("rm -rf coverage; {variable}=1 {command}")).exits(0);
            (project.read("simplecov.info"), project.read("raw.json"))
        };
        let native = take("rspec");
        assert_eq!(native.1.contains(":if"), variable == "BRANCH");
        for mode in modes {
            assert_eq!(take(&format!("qa rspec --jobs 2 --save-lcov qa.info {mode}")), native, "{mode}");
            assert_eq!(project.read("qa.info"), native.0, "{mode}");
        }
    }
}

test_on_every_ruby!(the_report_names_the_missed_lines);
fn the_report_names_the_missed_lines(ruby: &Ruby) {
    let mut shop = Shop::new("minitest");
    shop.edit("lib/cart.rb", "prices.sum", "prices.inject(:+)");
    shop.project = shop.project.on(ruby);
    let run = shop.project.run("minitest --coverage --filter 'total|free|number|receipt|short|tax'");
    let row =
        run.expect(0, "6 pass").lines().into_iter().find(|line| line.starts_with("lib/cart.rb")).unwrap();
    assert!(row.ends_with("  12, 31, 35"), "{}", run.output);
    run.says("Line coverage: ").never_says("cart_test.rb");
    assert_eq!(shop.project.qa("covers lib/cart.rb:10").exits(0).lines(), ["Test_cart#test_free"]);
}

#[test]
fn covers_answers_for_any_line() {
    let project = Shop::new("rspec").mapped("--format json").project;
    let names = |place: &str| -> Vec<Value> {
        let answer = project.qa(&format!("covers {place} --format json")).exits(0).json();
        answer["tests"].as_array().unwrap().iter().map(|test| test["name"].clone()).collect()
    };
    assert_eq!(names("lib/cart.rb:8"), ["cart test_free", "cart test_paid"]);
    assert_eq!(names("lib/cart.rb:19:7"), ["cart test_receipt"]);
    assert_eq!(names("lib/money/tax.rb"), ["money_tax test_tax"]);
    project.qa("covers lib/cart.rb:35").exits(0).says("no test runs lib/cart.rb:35");
    project.qa("covers lib/cart.rb:2").exits(0).says("only outside tests");
    project.qa("covers lib/cart.rb:99").exits(64).says("has only 39 lines");
    project.qa("covers lib/crat.rb:1").exits(64).says("cannot read");
}

#[test]
fn a_kind_of_coverage_that_cannot_be_shared_is_left_to_the_suite() {
    let spec = "require 'coverage'\nCoverage.start(oneshot_lines: true)\nRSpec.describe('A') { it('runs') { Coverage.result } }";
    let run = Project::new().file("spec/a_spec.rb", spec).run("rspec --coverage");
    run.expect(70, "1 pass").says("cannot measure coverage");
}
