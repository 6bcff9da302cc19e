//! `qa values --check`.

use serde_json::Value;

use super::assert_shown_in;
use crate::support::{Output, Project, Ruby};

const RULES: &str = r#"
    class Rules
      def band(age, region = "EU")
        return :none if age.nil?
        region == "EU" || region == :é || age >= 18
      end

      def self.dear?(price,
                     taxed: false)
        price > 9.99 || taxed == true
      end
    end
"#;

/// Each untried value, as `input kind value`.
fn untried(output: &Output) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let methods = output.json();
    let all = methods.as_array().unwrap().iter().flat_map(|method| method["untried"].as_array().unwrap());
    all.map(|one| ["input", "kind", "value"].map(|field| word(&one[field])).join(" ")).collect()
}

fn calling(framework: &str, calls: &str) -> Project {
    let (file, text) = match framework {
        "rspec" => ("spec/a_spec.rb", "RSpec.describe('A') { it('calls') { CALLS } }"),
        "minitest" => {
            ("test/a_test.rb", "require 'minitest/autorun'\ndescribe('A') { it('calls') { CALLS } }")
        }
        _ => (
            "test/a_test.rb",
            "require 'test/unit'\nclass A < Test::Unit::TestCase; test('calls') { CALLS }; end",
        ),
    };
    let text = format!("require 'rules'\nRules.new.band(nil)\n{}", text.replace("CALLS", calls));
    Project::new().file("lib/rules.rb", RULES).file(file, &text)
}

#[test]
fn the_worked_example_goes_green_once_its_values_are_tried() {
    let project = Project::fixture("values");
    assert_shown_in("values.md", project.qa("values lib/loan.rb --check").exits(1));
    assert!(!project.exists(".qa/archive.sqlite3"));
    project.write(
        "spec/more_spec.rb",
        "require 'loan'\nRSpec.describe(Loan) { it { [590, 620].each { |n| subject.rate(n) }; subject.fee(10, 'NY') } }",
    );
    project.qa("values lib --check -- rspec --jobs 2").exits(0).says("Every class and boundary of 2 methods");
    let neighbours = project.qa("values lib --check --boundaries --format json");
    assert_eq!(
        untried(neighbours.exits(1)),
        [
            "score boundary 569",
            "score boundary 589",
            "score boundary 591",
            "price boundary 9",
            "price boundary 11"
        ]
    );
    project
        .qa("values lib --check --format csv -- rspec spec/more_spec.rb")
        .exits(1)
        .says("Loan#fee,state,class");
}

test_on_every_ruby!(every_framework_sees_what_tests_pass_in_and_not_what_loading_does);
fn every_framework_sees_what_tests_pass_in_and_not_what_loading_does(ruby: &Ruby) {
    let calls = "Rules.new.band(40); Rules.new.band(3, :é); Rules.new.band(1, BasicObject.new); \
                 Rules.dear?(Rational(999, 100)); Thread.new { Rules.dear?(5, taxed: true) }.join";
    let frameworks =
        if *ruby == Ruby::System { &["rspec", "test-unit", "minitest"][..] } else { &["minitest"] };
    for framework in frameworks {
        let output = calling(framework, calls).on(ruby).qa("values lib --check --format json");
        assert_eq!(
            untried(output.exits(1)),
            ["age boundary 18", "age class null", "price class 9.991"],
            "{output}"
        );
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn a_file_that_was_loaded_before_the_probe_is_watched_too() {
    let project = calling("minitest", "Rules.new.band(18)").env("RUBYOPT", "-Ilib -rrules");
    let output = project.qa("values lib --check");
    output.exits(1).says("17 or less").never_says("18 or more").says("no test called it");
}

#[test]
fn a_check_is_never_green_without_a_green_suite() {
    let calls = "[[nil], [1, :é], [18, 'US']].each { |all| Rules.new.band(*all) }; \
                 Rules.dear?(9.99); Rules.dear?(10, taxed: true); flunk 'broken' if ENV['BREAK']";
    let project = calling("minitest", calls);
    project.qa("values lib --check").exits(0);
    project.sh("BREAK=1 qa values lib --check").exits(1).says("the suite has 1 failure").says("broken");
    project.write("test/a_test.rb", "require 'minitest/autorun'");
    project.qa("values lib --check").exits(4).says("nothing was checked");
    project.qa("values lib --check -- flaky").exits(64).says("runs no suite");
    project.qa("values lib -- minitest").exits(64).says("Add --check");
}
