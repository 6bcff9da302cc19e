//! Every supported Ruby runs every framework.

use crate::support::{Project, Ruby};

#[test]
fn each_ruby_runs_each_framework_without_a_warning_of_qas() {
    for ruby in Ruby::all() {
        let project = Project::new()
            .on(&ruby)
            .env("RUBYOPT", "-w")
            .file(
                "spec/a_spec.rb",
                r#"RSpec.describe("A") { it("passes") {}; it("fails") { expect(1).to eq(2) } }"#,
            )
            .file(
                "mini/a_test.rb",
                r#"
                require "minitest/autorun"
                class ATest < Minitest::Test
                  def test_passes; end
                  def test_fails; flunk; end
                end
                "#,
            )
            .file(
                "unit/a_test.rb",
                r#"
                require "test/unit"
                class ATest < Test::Unit::TestCase
                  def test_passes; end
                  def test_fails; flunk; end
                end
                "#,
            );
        let version = project.sh("ruby -e 'print RUBY_VERSION'").stdout;
        for words in ["rspec", "minitest mini", "test-unit unit"] {
            let run = project.run(words);
            run.expect(1, "1 pass, 1 fail").never_says("qa_tool");
            assert_eq!(run.suite()["extra"]["environment"]["ruby"], format!("ruby {version}"));
        }
    }
}
