//! Plug-ins that retry, warn once or listen to the run do what they do natively.

use crate::support::{Project, Ruby, Run};

fn attempts(run: &Run, name: &str) -> usize {
    run.test(name)["extra"]["attempts"].as_array().map_or(0, Vec::len)
}

/// Two files of Minitest tests, each with `body` as its one test, and a helper that adds `reporter`.
fn with_reporter(reporter: &str, body: &str) -> Project {
    let helper = format!(
        "require 'minitest/autorun'\nclass Own < Minitest::AbstractReporter\n{reporter}\nend\n\
         def Minitest.plugin_own_init(_); reporter << Own.new; end\nMinitest.extensions << 'own'"
    );
    let test =
        |name| format!("require 'helper'\nclass {name}Test < Minitest::Test\ndef test_it; {body}; end\nend");
    Project::new()
        .file("test/helper.rb", &helper)
        .file("test/a_test.rb", &test("A"))
        .file("test/b_test.rb", &test("B"))
}

test_on_every_ruby!(a_minitest_retry_has_its_failed_attempts_recorded);
fn a_minitest_retry_has_its_failed_attempts_recorded(ruby: &Ruby) {
    let run = Project::fixture("hazards/minitest_retry_wrappers").on(ruby).run("minitest");
    run.expect(0, "2 pass, 1 todo").says("2 flaky");
    assert_eq!(attempts(&run, "test_passes_the_second_time_on_a_thread"), 1);
}

#[test]
fn an_around_hook_that_retries_has_its_failed_attempts_recorded() {
    let spec = r#"
        RSpec.describe("again") do
          around do |example|
            3.times do
              example.example.instance_variable_set(:@exception, nil)
              example.run
              break unless example.exception
            end
          end
          it("passes at once") {}
          it("passes the third time") { expect(@tries = @tries.to_i + 1).to eq 3 }
        end
        "#;
    let run = Project::new().file("spec/again_spec.rb", spec).run("rspec");
    run.expect(0, "2 pass");
    assert_eq!(["passes at once", "passes the third time"].map(|name| attempts(&run, name)), [0, 2]);
}

#[test]
fn deprecations_are_shown_as_often_as_natively() {
    let spec = r#"
        RSpec.deprecate("loading", call_site: "the top")
        RSpec.describe("old") do
          it("uses should") { 1.should == 1 }
          it("uses old") { RSpec.deprecate("old", call_site: __FILE__) }
        end
        "#;
    let project = Project::new().file("spec/a_spec.rb", spec).file("spec/b_spec.rb", spec);
    let counts = |text: &str| {
        ["syntax is deprecated", "old is deprecated", "loading is deprecated"]
            .map(|part| text.matches(part).count())
    };
    assert_eq!(counts(&project.sh("rspec").text()), [1, 2, 1]);
    assert_eq!(counts(&project.run("rspec --jobs 2").notes("warning").concat()), [1, 2, 1]);
}

#[test]
fn a_minitest_reporter_has_seen_the_tests_when_it_reports_and_judges() {
    let reporter = "def record(result); (@seen ||= []) << result.klass; end
        def report; puts \"saw #{@seen.sort.join(' ')}\"; end
        def passed?; @seen.size < 2; end";
    let run = with_reporter(reporter, "").run("minitest");
    run.expect(1, "2 pass, 1 error").says("saw ATest BTest").says("Own failed the run");
}

#[test]
fn a_minitest_reporter_can_interrupt_the_run() {
    let project = with_reporter("def record(result); raise Interrupt unless result.passed?; end", "flunk");
    project.run("minitest --jobs 1").expect(1, "1 fail").says("a reporter has interrupted the run");
}

#[test]
fn an_rspec_listener_has_seen_the_examples_when_the_run_ends() {
    let helper = r#"
        class Counter
          def dump_summary(summary)
            puts "counted #{summary.example_count}"
          end
        end
        RSpec.configuration.reporter.register_listener(Counter.new, :dump_summary)
        "#;
    let spec = "RSpec.describe(__FILE__) { it('passes') {} }";
    let project = Project::new()
        .file("spec/a_spec.rb", spec)
        .file("spec/b_spec.rb", spec)
        .file("spec/counter.rb", helper);
    project.run("rspec --jobs 1 -r ./spec/counter.rb").expect(0, "2 pass").says("counted 2");
}

#[test]
fn a_test_unit_listener_has_seen_the_tests_when_the_run_ends() {
    let helper = r#"
        require "test/unit"
        class Counter
          def attach_to_mediator(mediator)
            count = 0
            mediator.add_listener(Test::Unit::TestCase::FINISHED) { count += 1 }
            mediator.add_listener(Test::Unit::UI::TestRunnerMediator::FINISHED) { puts "counted #{count}" }
          end
        end
        Test::Unit::AutoRunner.prepare { |runner| runner.listeners << Counter.new }
        "#;
    let test =
        |name| format!("require 'helper'\nclass {name}Test < Test::Unit::TestCase\ndef test_it; end\nend");
    let project = Project::new()
        .file("test/helper.rb", helper)
        .file("test/a_test.rb", &test("A"))
        .file("test/b_test.rb", &test("B"));
    project.run("test-unit --jobs 1").expect(0, "2 pass").says("counted 2");
}

#[test]
fn all_workers_write_to_one_file_of_deprecations() {
    let spec = "RSpec.describe('old') { it('is old') { RSpec.deprecate(File.basename(__FILE__)) } }";
    let project =
        Project::new().file("spec/a_spec.rb", spec).file("spec/b_spec.rb", spec).file("old.txt", "stale");
    project.run("rspec --jobs 2 -- --deprecation-out old.txt").expect(0, "2 pass");
    let text = project.read("old.txt");
    let count = |part| text.matches(part).count();
    assert_eq!(
        ["a_spec.rb is deprecated", "b_spec.rb is deprecated", "stale"].map(count),
        [1, 1, 0],
        "{text}"
    );
}

#[test]
fn minitest_code_that_qa_replaces_is_named() {
    let test = r#"
        require "minitest/autorun"
        Minitest.singleton_class.prepend(Module.new { def __run(*); super; end })
        class OwnExecutor < Minitest::Parallel::Executor; end
        Minitest.parallel_executor = OwnExecutor.new(3)
        class ATest < Minitest::Test
          def test_it; end
        end
        "#;
    let run = Project::new().file("test/a_test.rb", test).run("minitest");
    run.expect(0, "1 pass")
        .says("Minitest.__run (test/a_test.rb:2) is not called")
        .says("OwnExecutor is not used");
}

test_on_every_ruby!(test_units_collector_and_a_helpers_flags_choose_the_tests);
fn test_units_collector_and_a_helpers_flags_choose_the_tests(ruby: &Ruby) {
    let test = r#"
        require "test/unit"
        ARGV.push("--name", "/chosen/")
        class ATest < Test::Unit::TestCase
          def test_chosen; end
          def test_other; flunk; end
        end
        "#;
    let project =
        Project::new().on(ruby).file("test/a_test.rb", test).file("test-unit.yml", "collector: load");
    project.run("test-unit").expect(0, "1 pass");
}

test_on_every_ruby!(test_units_folder_collector_leaves_out_a_helpers_classes);
fn test_units_folder_collector_leaves_out_a_helpers_classes(ruby: &Ruby) {
    let base = r#"
        require "test/unit"
        class Base < Test::Unit::TestCase
          def default_test; end
        end
        class Abstract < Base
          def test_abstract; flunk; end
        end
        "#;
    let project = Project::new()
        .on(ruby)
        .file("test/base.rb", base)
        .file("test/test-sum.rb", "class TestSum < Base\n  def test_it; end\nend");
    let command = "test-unit -r test/base.rb test/test-sum.rb";
    project.run(command).expect(1, "2 pass, 1 fail");

    project
        .write("test/run-test.rb", "require_relative 'base'\nexit Test::Unit::AutoRunner.run(true, __dir__)");
    project.sh("ruby test/run-test.rb").exits(0).says("1 tests");
    project.run(command).expect(0, "1 pass").says("and so does qa: Abstract");
}
