//! The local variables in a failure's frames.

use serde_json::Value;

use crate::support::{Project, Ruby, Run, Test};

/// Each frame that has variables, innermost first, as `name=value name=value`.
fn scopes(test: &Test, related: Option<u64>) -> Vec<String> {
    let frames = test["extra"]["frames"].as_array().unwrap().iter();
    let frames = frames.filter(|frame| frame["related"].as_u64() == related);
    let frames = frames.filter_map(|frame| frame["locals"].as_object());
    let pair = |(name, value): (&String, &Value)| format!("{name}={}", value.as_str().unwrap());
    let scopes = frames.map(|locals| locals.iter().map(pair).collect::<Vec<_>>().join(" "));
    scopes.filter(|scope| !scope.is_empty()).collect()
}

fn own(test: &Test) -> Vec<String> {
    scopes(test, None)
}

fn related(test: &Test) -> Vec<String> {
    scopes(test, Some(0))
}

fn local<'a>(test: &'a Test, name: &str) -> &'a str {
    let mut frames = test["extra"]["frames"].as_array().unwrap().iter();
    frames.find_map(|frame| frame["locals"][name].as_str()).unwrap_or_else(|| panic!("no {name} in {test:?}"))
}

fn check_shop(run: &Run, prefix: &str) {
    let test = |name: &str| run.test(&format!("{prefix}{name}"));
    assert_eq!(own(test("assertion")), [r#"basket={"apple" => 2}"#]);
    let basket = r#"{"apple" => 2, "plum" => 1}"#;
    assert_eq!(
        own(test("key_error")),
        [
            r#"name="plum" currency="EUR""#.to_owned(),
            format!(r#"name="plum" count=1 items={basket} sum=6"#),
            format!("items={basket} sum=6"),
            format!("basket={basket}"),
        ]
    );
    assert_eq!(own(test("no_method")), [r#"customer=nil greeting="Hello""#, "nobody=nil"]);
    assert_eq!(own(test("recursion")), ["step=0", "step=1", "step=2"]);
    assert_eq!(local(test("unmarshalable"), "lever"), ":left");
    assert_eq!(own(test("setup")), ["stage=:before"]);
    assert_eq!(local(test("cause"), "attempt"), "1");
    assert_eq!(related(test("cause"))[0], r#"name="fig" currency="EUR""#);
    run.says(r#"currency = "EUR""#);
}

test_on_every_ruby!(every_frame_has_its_locals_in_every_framework);
fn every_frame_has_its_locals_in_every_framework(ruby: &Ruby) {
    let project = Project::fixture("probes/locals").on(ruby).env("QA_ERRORS_CAPTURE_LOCALS", "true");
    check_shop(&project.run("minitest"), "test_");
    check_shop(&project.run("test-unit unit"), "test_");

    let run = project.run("rspec");
    check_shop(&run, "");
    assert_eq!([own(run.test("aggregated")), related(run.test("aggregated"))], [["count=1"], ["count=2"]]);
    assert_eq!(local(run.test("let"), "wanted"), r#""kiwi""#);
    for name in ["first_of_context", "second_of_context"] {
        assert_eq!(own(run.test(name)), ["stage=:context"]);
    }
}

test_on_every_ruby!(they_are_on_by_default_from_ruby_3_and_can_be_turned_off);
fn they_are_on_by_default_from_ruby_3_and_can_be_turned_off(ruby: &Ruby) {
    let project = Project::fixture("probes/locals").on(ruby);
    let is_old = project.sh("ruby -e 'print RUBY_VERSION'").stdout.starts_with('2');
    assert_eq!(own(project.run("minitest").test("test_assertion")).is_empty(), is_old);
    assert!(own(project.run("minitest --errors-capture-locals=false").test("test_assertion")).is_empty());
}

test_on_every_ruby!(hostile_values_are_harmless_and_secrets_stay_in_the_worker);
fn hostile_values_are_harmless_and_secrets_stay_in_the_worker(ruby: &Ruby) {
    let run = Project::fixture("probes/hostile")
        .on(ruby)
        .run("minitest --errors-capture-locals test/values_test.rb");
    run.expect(1, "1 pass, 4 fail");

    let test = run.test("test_bad_inspects");
    assert_eq!(local(test, "raises"), "#<Object (its inspect raised NotImplementedError)>");
    assert_eq!(
        ["endless", "exits", "meddles"].map(|name| local(test, name)),
        ["#<Object>", "#<Object>", "meddled"]
    );
    assert_eq!(test.output(), "");

    let test = run.test("test_large_and_odd");
    assert_eq!(["basic", "ring"].map(|name| local(test, name)), ["#<BasicObject>", "[1, [1, […]]]"]);
    assert!(local(test, "many").ends_with("19, … 999980 more]"));
    assert!(local(test, "long").ends_with("x…\" (1000000 bytes)"));
    assert!(own(test).concat().len() < 1500);

    let test = run.test("test_secrets");
    assert_eq!(
        ["password", "url", "options", "login", "account", "custom", "api_key"].map(|name| local(test, name)),
        [
            "[hidden]",
            r#""postgres://ann:[hidden]@localhost""#,
            r#"{"access_token" => [hidden], user: "ann"}"#,
            r#"#<struct ValuesTest::Login user="ann", password=[hidden]>"#,
            r#"#<ValuesTest::Account @name="ann", @api_key=[hidden]>"#,
            "#<Client secret: [hidden], retries: 2>",
            "nil",
        ]
    );
}

#[test]
fn values_are_those_at_the_failure() {
    let run =
        Project::fixture("probes/hostile").run("minitest ValuesTest#test_values_are_those_at_the_failure");
    assert_eq!(own(&run.tests[0]), ["queue=[1, 2] state=:running"]);
}

test_on_every_ruby!(watching_raises_changes_no_verdict);
fn watching_raises_changes_no_verdict(ruby: &Ruby) {
    let mut project = Project::fixture("probes/hostile").on(ruby);
    if *ruby != Ruby::System {
        // On Ruby 2, watching an overflow takes time by the square of its depth. This is a quarter of the usual stack.
        project = project.env("RUBY_THREAD_VM_STACK_SIZE", "262144");
    }
    let run = project.run("minitest --errors-capture-locals test/raising_test.rb");
    assert_eq!([run.tests.len(), run.count("fail"), run.count("error")], [7, 0, 1], "{}", run.output);
    assert_eq!(own(run.test("test_fails_after_many_rescues")), [r#"text="2000!""#, "rescued=2000"]);
}

#[test]
fn an_unloaded_relation_runs_no_query() {
    let project = Project::fixture("probes/hostile");
    let run = project.run("rspec");
    let test = run.expect(1, "1 fail").test("holds relations");
    let (user, unloaded) = (
        r#"#<User id: 1, name: "ann", password_digest: [hidden]>"#,
        "#<ActiveRecord::Relation of User (not loaded)>",
    );
    assert_eq!([local(test, "user"), local(test, "unloaded")], [user, unloaded]);
    assert_eq!(local(test, "loaded"), format!("#<ActiveRecord::Relation of User [{user}]>"));
    assert_eq!(local(test, "page"), format!("#<Page {unloaded}>"));
    let queries = project.read("queries.log");
    assert!(queries.contains("INSERT") && !queries.contains("never asked"), "{queries}");
}

#[test]
fn a_timeout_shows_the_locals_where_it_stood() {
    let project =
        Project::new().file("spec/a_spec.rb", r#"RSpec.describe("A") { it("waits") { job = 7; sleep } }"#);
    assert_eq!(own(project.run("rspec --timeout 10").test("waits")), ["job=7"]);
}

test_on_every_ruby!(no_gem_is_activated_and_the_suite_can_still_use_fiddle);
fn no_gem_is_activated_and_the_suite_can_still_use_fiddle(ruby: &Ruby) {
    let test = r#"
        require "minitest/autorun"
        class FiddleTest < Minitest::Test
          def test_fiddle
            refute Gem.loaded_specs.key?("fiddle")
            require "fiddle"
            assert_equal 3, Fiddle::Function.new(Fiddle.dlopen(nil)["abs"], [Fiddle::TYPE_INT], Fiddle::TYPE_INT).call(-3)
          end
        end
    "#;
    let project = Project::new().on(ruby).file("test/fiddle_test.rb", test);
    project.run("minitest").expect(0, "1 pass").never_says("warning");
}

test_on_every_ruby!(a_bundle_need_not_have_fiddle);
fn a_bundle_need_not_have_fiddle(ruby: &Ruby) {
    let project = Project::fixture("probes/locals").on(ruby).file("Gemfile", "gem 'minitest'");
    if project.sh("ruby -e 'exit RUBY_VERSION >= \"3\"'").status == 0 {
        project.sh("bundle install --local").exits(0);
        check_shop(&project.env("BUNDLE_GEMFILE", "Gemfile").run("minitest"), "test_");
    }
}

#[test]
fn without_fiddle_one_note_says_what_to_do() {
    let project = Project::fixture("probes/locals").file("test/violin_test.rb", "class Fiddle; end");
    let run = project.run("minitest --jobs 2");
    assert_eq!(run.notes("info").iter().filter(|note| note.contains("Fiddle")).count(), 1);
    assert_eq!(own(run.test("test_recursion")), ["step=0"]);
    check_shop(&project.run("minitest --errors-capture-locals"), "test_");
}
