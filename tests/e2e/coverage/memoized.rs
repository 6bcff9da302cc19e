//! Code that runs once in a process affects the tests that only use its result.

use super::shop::Shop;

const COMPUTE: &str = "module Rates\n  def self.compute\n    20\n  end\nend\n";

/// The first test makes the value and checks nothing. Only the second would notice a change.
fn selected_with(keeper: &str, value: &str) -> String {
    let check = format!("{value} == 20");
    let shop = Shop::empty("minitest").file("lib/compute.rb", COMPUTE);
    let shop = shop
        .file("lib/table.rb", "TABLE = Rates.compute\n")
        .file("lib/rates.rb", &format!("require 'compute'\n{keeper}\n"));
    let shop = shop.tests("rates", &[("a_idle", "true"), ("b_first", value), ("c_second", &check)]);
    shop.committed().mapped("--jobs 1").after("lib/compute.rb", "20", "21")
}

#[test]
fn every_way_to_keep_a_result_selects_its_later_users() {
    for (keeper, value) in [
        ("def Rates.rate\n  @rate ||= begin\n    compute\n  end\nend", "Rates.rate"),
        ("def Rates.rate\n  return @rate if defined?(@rate)\n  @rate = send('compute')\nend", "Rates.rate"),
        ("RATES = Hash.new do |rates, key|\n  rates[key] = Rates.compute\nend", "RATES[:a]"),
        (
            "require 'singleton'\nclass Tax\n  include Singleton\n  attr_reader :rate\n  def initialize\n    @rate = Rates.compute\n  end\nend",
            "Tax.instance.rate",
        ),
        ("def Rates.rate\n  require 'table'\n  TABLE\nend", "Rates.rate"),
    ] {
        assert_eq!(selected_with(keeper, value), "b_first c_second", "{keeper}");
    }
}

#[test]
fn a_memo_that_has_nothing_to_do_with_the_change_selects_nobody() {
    let source = "class Till\n  def log\n    @log ||= fresh\n  end\n\n  def fresh\n    []\n  end\n\n  def fee\n    5\n  end\nend\n";
    let checks = [("a_fee", "Till.new.log && Till.new.fee"), ("b_log", "Till.new.log")];
    let shop = Shop::empty("minitest").file("lib/till.rb", source).tests("till", &checks);
    assert_eq!(shop.committed().mapped("--jobs 1").after("lib/till.rb", "5", "6"), "a_fee");
}

#[test]
fn hooks_count_for_the_tests_that_they_serve() {
    let spec = "
        require 'compute'
        RSpec.describe 'Rates' do
          before(:context) do
            @rate = Rates.compute
          end
          it('test_one') { 1 }
          it('test_two') { raise unless @rate == 20 }
        end";
    let shop = Shop::new("rspec")
        .file("lib/compute.rb", COMPUTE)
        .file("spec/rates_spec.rb", spec)
        .committed()
        .mapped("");
    assert_eq!(shop.after("lib/compute.rb", "20", "21"), "one two");
    let hook = "require 'compute'\nRSpec.configure do |config|\n  config.before(:suite) do\n    Rates.compute\n  end\nend\n";
    let shop = shop
        .file("spec/spec_helper.rb", hook)
        .file(".rspec", "-r spec_helper")
        .committed()
        .mapped("--squash all");
    assert_eq!(shop.after("lib/compute.rb", "20", "21").split(' ').count(), 10);
}
