//! The parts of one failure: diffs, stacks and output.

use std::process::Command;

use qa_tapj::{Exception, Related, Relation, Status};

use super::*;
use crate::style::{GREEN, RED};

/// Shows colours as `G(…)` and `R(…)`, and marked characters as `«…»`.
fn coloured(text: &str) -> String {
    let mut block = Block::default();
    message::render(&mut block, 0, text);
    let styles = [(GREEN.invert(), "«", "»"), (RED.invert(), "«", "»"), (GREEN, "G(", ")"), (RED, "R(", ")")];
    let spans = block.as_str().split_inclusive("\x1b[0m").map(|span| {
        let styled = styles.iter().find(|(style, ..)| span.contains(&style.to_string()));
        styled.map_or(span.to_owned(), |(style, open, close)| span.replace(&style.to_string(), open) + close)
    });
    anstream::adapter::strip_str(&spans.collect::<String>()).to_string()
}

/// The messages with which a real framework fails two comparisons: of short values, and of several lines.
fn messages(set_up: &str, comparison: &str) -> [String; 2] {
    let script = format!(
        r#"{set_up}
        [[1244, 1234], ["a\nfoo baz\nc\n", "a\nfoo bar\nc\n"]].each do |expected, actual|
          begin; {comparison}; rescue Exception => error; print error.message, "\0"; end
        end"#
    );
    let output = Command::new("ruby").args(["-e", &script]).output().expect("these tests need Ruby");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    text.split_terminator('\0').map(coloured).collect::<Vec<_>>().try_into().unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn rspec_differences_are_marked() {
    let [short, long] =
        messages("require 'rspec/expectations'; extend RSpec::Matchers", "expect(actual).to eq(expected)");
    assert_has(&short, "expected: G(12)«4»G(4)\n     got: R(12)«3»R(4)\n");
    assert_has(&long, "G(-)G(foo ba)«z»\nR(+)R(foo ba)«r»\n");
}

#[test]
fn minitest_differences_are_marked() {
    let [short, long] =
        messages("require 'minitest'", "Minitest::Test.new('a').assert_equal(expected, actual)");
    assert_has(&short, "Expected: G(12)«4»G(4)\n  Actual: R(12)«3»R(4)\n");
    assert_has(&long, "G(--- expected)\nR(+++ actual)\n");
    assert_has(&long, "G(-)G(foo ba)«z»\nR(+)R(foo ba)«r»\n");
}

#[test]
fn test_unit_differences_are_marked() {
    let [short, long] = messages(
        "require 'test/unit/assertions'; extend Test::Unit::Assertions",
        "assert_equal(expected, actual)",
    );
    assert_has(&short, "<G(12)«4»G(4)> expected but was\n<R(12)«3»R(4)>.\n");
    assert_has(&long, "G(-)G( foo ba)«z»\n?       ^\nR(+)R( foo ba)«r»\n");
}

#[test]
fn unlike_values_get_no_marks_and_lists_are_no_diff() {
    assert_eq!(coloured("expected: true\n     got: nil"), "expected: G(true)\n     got: R(nil)\n");
    assert_eq!(coloured("Invalid:\n- name\n+ age"), "Invalid:\n- name\n+ age\n");
}

#[test]
fn the_difference_in_a_huge_line_stays_in_view() {
    let side = "word ".repeat(20_000);
    let shown = coloured(&format!("Expected: {side}yes {side}\n  Actual: {side}no {side}"));
    assert!(shown.len() < 2000 && shown.contains("«yes»") && shown.contains("«no»"), "{shown}");
}

fn block(exception: Exception) -> String {
    let block = failure::in_full(&ending_in(Status::Error, 1, "a", exception));
    anstream::adapter::strip_str(block.as_str()).to_string()
}

#[test]
fn deep_recursion_is_folded() {
    let cycle = [
        frame("lib/tree.rb", 4, "depth", &["children.map { |child| child.depth }"], &[("child", "#<Tree>")]),
        frame("/gems/list-1.0/lib/list.rb", 9, "map", &[], &[]),
    ];
    let mut frames: Vec<_> = cycle.iter().cycle().take(10_000).cloned().collect();
    frames.push(frame("spec/tree_spec.rb", 3, "block", &["tree.depth"], &[]));
    let exception = raised("SystemStackError", "stack level too deep", frames);
    let text_only =
        Exception { frames: Vec::new(), source: Some("children.map".into()), ..exception.clone() };
    insta::assert_snapshot!(block(exception) + &block(text_only));
}

#[test]
fn related_exceptions_leave_out_the_frames_already_shown() {
    let caller = frame("spec/a_spec.rb", 3, "block", &["wait_for(queue)"], &[("queue", "[]")]);
    let stack = |line| vec![frame("lib/wait.rb", line, "wait_for", &["queue.pop"], &[]), caller.clone()];
    let related =
        |relation, class, message| Related { relation, exception: raised(class, message, stack(9)) };
    let mut exception = raised("QA::Timeout", "still running after 5s", stack(7));
    exception.related = vec![
        related(Relation::Also, "Minitest::Assertion", "Expected false to be truthy."),
        related(Relation::Also, "IOError", "closed stream"),
        related(Relation::Thread, "QA::Timeout", "producer (sleeping)"),
    ];
    insta::assert_snapshot!(block(exception));
}

#[test]
fn long_output_keeps_its_ends_and_says_what_was_cut() {
    let mut test = failing(1, "a", "no");
    test.last.stdout = (1..=5000).map(|line| format!("line {line}\n")).collect();
    test.last.stderr = "x".repeat(1_000_000);
    let shown = results(&run(vec![test]));
    assert_has(&shown, "│ line 30\n  │ … 4,900 lines cut …\n  │ line 4931\n");
    assert_has(&shown, "x … 998,000 bytes cut … x");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn marking_keeps_the_text(old in awkward_text(), shared in awkward_text(), new in awkward_text()) {
        let (old, new) = (format!("{shared}{old}{shared}"), format!("{shared}{new}{shared}"));
        let (left, right) = diff::contrast(&old, GREEN, &new, RED);
        let text = |spans: Vec<crate::Span>| spans.into_iter().map(|(_, text)| text).collect::<String>();
        prop_assert_eq!((text(left), text(right)), (old, new));
    }
}
