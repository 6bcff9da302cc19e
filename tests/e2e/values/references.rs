//! `assert_reference` and `match_reference`.

use std::fs;

use crate::support::{Output, Project, Ruby, repository};

/// A test file for each framework, whose result the variable `TOTAL` changes, and its native runner.
const SUITES: [(&str, &str, &str, &str); 3] = [
    (
        "rspec",
        "spec/a_spec.rb",
        "require 'qa/reference'\nRSpec.describe('A') { it('adds') { expect(ROWS).to match_reference('a/sum', delta: 1e-8) } }",
        "rspec",
    ),
    (
        "minitest",
        "test/a_test.rb",
        "require 'minitest/autorun'\nrequire 'qa/reference'\n\
         describe('A') { it('adds') { assert_reference 'a/sum', ROWS, delta: 1e-8 } }",
        "ruby test/a_test.rb",
    ),
    (
        "test-unit",
        "test/a_test.rb",
        "require 'qa/reference'\nrequire 'test/unit'\n\
         class A < Test::Unit::TestCase; test('adds') { assert_reference 'a/sum', ROWS, delta: 1e-8 }; end",
        "ruby test/a_test.rb",
    ),
];

fn suite(text: &str) -> String {
    text.replace("ROWS", "[{ item: 'tea', total: ENV.fetch('TOTAL', 1.5).to_f }]")
}

/// Runs assertions about the library itself, in which `complaint` is what a test would fail with.
fn script(ruby: &Ruby, body: &str) -> Output {
    let head = r#"
        require "minitest/autorun"
        require "qa/reference"
        class ScriptTest < Minitest::Test
          FILE = "test/references/a.tsv".freeze

          def complaint(result, name = "a", **options)
            assert_reference(name, result, **options) && nil
          rescue Minitest::Assertion => e
            e.message
          end

          def pin(result)
            complaint(result) && File.rename(FILE + ".new", FILE)
          end
    "#;
    let project =
        Project::new().on(ruby).file("test/a_test.rb", &format!("{head}\ndef test_it\n{body}\nend\nend"));
    project.sh(&format!("ruby -w -I '{}' test/a_test.rb", repository().join("ruby/lib").display()))
}

#[track_caller]
fn holds_on(ruby: &Ruby, body: &str) {
    script(ruby, body).exits(0).says("1 runs").never_says("lib/qa/");
}

#[test]
fn each_framework_fails_until_the_result_is_accepted_under_qa_and_natively_with_the_gem() {
    let gem = Project::new();
    let mut build = gem.command("gem");
    build.current_dir(repository().join("ruby")).args(["build", "qa-tool.gemspec", "--output"]);
    gem.spawn(build.arg(gem.path("qa-tool.gem"))).wait().exits(0);
    gem.sh("gem install --local -N -i home qa-tool.gem").exits(0);

    for (framework, file, text, native) in SUITES {
        let project = Project::new().file(file, &suite(text));
        let reference = format!("{}/references/a/sum.tsv", &file[..4]);
        let natively = |total: &str| {
            project.sh(&format!("GEM_HOME='{}' TOTAL={total} {native}", gem.path("home").display()))
        };
        project.run(&format!("{framework} --retries 1")).expect(1, "1 fail").says("There is no reference");
        assert!(!project.exists(&reference));
        project.qa("accept a/sum").exits(0);
        assert_eq!(project.read(&reference), "item\ttotal\ntea\t1.5\n");

        natively("1.500000001").exits(0);
        natively("1.75").exits(1).says("row 2, column 2 (total): expected 1.5, got 1.75 (+0.25)");
        assert_eq!(project.read(&reference), "item\ttotal\ntea\t1.5\n");
        assert_eq!(project.read(&format!("{reference}.new")), "item\ttotal\ntea\t1.75\n");
        project.run(framework).expect(0, "1 pass");
        assert!(!project.exists(&format!("{reference}.new")));
    }
}

#[test]
fn the_matcher_cannot_be_negated() {
    let project = Project::new().file("spec/a_spec.rb", &suite(SUITES[0].2).replace(".to ", ".not_to "));
    project.run("rspec").expect(1, "1 error").says("cannot be negated");
}

#[test]
fn workers_that_save_one_result_at_once_leave_it_whole() {
    let project = Project::new();
    for worker in 0..4 {
        let text = format!(
            "require 'minitest/autorun'\nrequire 'qa/reference'\n\
             describe('W{worker}') {{ 10.times {{ it {{ assert_reference 'new/shared', ('w{worker}' * 5000 + \"\\n\") * 5 }} }} }}"
        );
        project.write(&format!("test/w{worker}_test.rb"), &text);
    }
    project.run("minitest --jobs 4").expect(1, "40 fail");
    let saved = project.read("test/references/new/shared.tsv.new");
    assert!(saved == format!("{}\n", saved[..2].repeat(5000)).repeat(5));
    assert_eq!(fs::read_dir(project.path("test/references/new")).unwrap().count(), 1);
}

test_on_every_ruby!(a_reference_that_was_saved_again_still_matches);
fn a_reference_that_was_saved_again_still_matches(ruby: &Ruby) {
    holds_on(
        ruby,
        r##"
        rows = [["a\tb", "c\nd\r\n", 'say "hi"', 'back\n'], [1.0, 0.1 + 0.2, 1e-9, true, nil], [],
                ["=1+1", "007", "Jan 5", "é ", 2**70, ""]]
        pin rows
        clean = File.read(FILE)
        assert_equal 4, clean.lines.size
        # As LibreOffice Calc saves it.
        sheet = "a\\tb\tc\\nd\\r\\n\t\"say \"\"hi\"\"\"\tback\\\\n\t\t\n1\t0.3\t1.00E-09\tTRUE\tnil\t\n\t\t\t\t\t\n" \
                "'=1+1\t'007\t'Jan 5\té\\x20\t1180591620717411303424r\t'\n"
        [clean.gsub("\n", "\r\n"), clean.tr("\n", "\r"), "\uFEFF#{clean}", "#{clean}\n\n", clean.chomp,
         clean.gsub(/[ \t]+$/, ""), "\uFEFF#{clean}".encode("UTF-16LE"), sheet].each do |saved|
          File.binwrite(FILE, saved)
          assert_nil complaint(rows), saved.inspect
        end
        "##,
    );
}

test_on_every_ruby!(random_results_match_themselves_and_no_other);
fn random_results_match_themselves_and_no_other(ruby: &Ruby) {
    holds_on(
        ruby,
        r##"
        random = Random.new(1)
        pieces = ["\t", "\n", "\r", "\\", "t", "x20", " ", "'", '"', "=", "1", ".0", "r", "nil", "TRUE", "[]", "é", "\xFF", "\uFEFF"]
        cell = lambda do
          text = Array.new(random.rand(3)) { pieces.sample(random: random) }.join
          [text, text, text, nil, true, random.rand(3), 10**20 + random.rand(3)].sample(random: random)
        end
        results = Array.new(300) { Array.new(random.rand(1..2)) { Array.new(random.rand(3)) { cell.call } } }.uniq
        results.each_cons(2) do |rows, other|
          pin rows
          assert_nil complaint(rows), rows.inspect
          refute_nil complaint(other), [rows, other].inspect
        end
        files = results.map { |rows| File.write(FILE, "other") && complaint(rows) && File.binread("#{FILE}.new") }
        assert_equal files.size, files.uniq.size
        "##,
    );
}

#[test]
fn a_mismatch_says_where_and_by_how_much() {
    holds_on(
        &Ruby::System,
        r#"
        require "bigdecimal"
        pin [[1, 2], [3, 4], [5, 6]]
        assert_nil complaint([[1.5, 2], [3, 4], [5, 5.5]], delta: 0.5)
        assert_match "row 3, column 2: expected 6, got 5.25 (-0.75)", complaint([[1, 2], [3, 4], [5, 5.25]], delta: 0.5)
        assert_match(/:\n  row 2 is missing: 3 \| 4\nThe/, complaint([[1, 2], [5, 6]]))
        assert_match "row 4 is new: 7", complaint([[1, 2], [3, 4], [5, 6], [7]])
        assert_match "row 1, column 3: expected nothing, got nil", complaint([[1, 2, nil], [3, 4], [5, 6]])
        assert_match 'expected 1, got "1"', complaint([["1", 2], [3, 4], [5, 6]], delta: 1)
        assert_match "expected 1, got NaN", complaint([[Float::NAN, 2], [3, 4], [5, 6]], delta: 1e9)
        assert_match(/\n  and \d+ more\n/, complaint([[0]] * 100))

        pin [BigDecimal("1234567890123.46")]
        assert_match "(+0.001)", complaint([BigDecimal("1234567890123.461")])

        pin "Total: 1.50\n\tdue\n"
        assert_nil complaint("Total: 1.504\n\tdue\n", delta: 0.01)
        assert_match 'expected "Total: 1.50", got "Total: 1.75" (+0.25)', complaint("Total: 1.75\n\tdue\n", delta: 0.01)
        refute_nil complaint("Total: 1.5\n\tdue\n")
        refute_nil complaint("Sum: 1.50\n\tdue\n", delta: 1)
        "#,
    );
}

#[test]
fn a_wrong_name_or_tolerance_is_an_error_and_writes_nothing() {
    holds_on(
        &Ruby::System,
        r#"
        ["../a", "/a", "a//b", "", ".a", "a\n", nil, [[1]]].each do |name|
          assert_match "cannot name a reference", assert_raises(ArgumentError) { complaint([1], name) }.message
        end
        [-1, Float::NAN, Float::INFINITY, "1", nil].each do |delta|
          assert_match "must be a number", assert_raises(ArgumentError) { complaint([1], delta: delta) }.message
        end
        assert_equal %w[test test/a_test.rb], Dir["**/*"]
        "#,
    );
}
