//! The native runner as the oracle of a hazard's expected totals.

use crate::case::Case;

/// As Rake's test task does it.
const LOAD_TESTS: &str =
    r#"ruby -Ilib -Itest -e 'Dir["test/**/*_test.rb"].sort.each { |file| require "./#{file}" }'"#;

pub(crate) fn agrees(case: &Case) {
    let project = case.project();
    // The last word keeps the shell from replacing itself, so that Ruby does not lead the process group.
    let runner = if case.command.starts_with("rspec") { "rspec" } else { LOAD_TESTS };
    let output = project.sh(&format!("{runner}; exit"));
    output.exits(case.exit);
    let is_summary = |line: &&str| sum(line, &["example", "runs", "tests"]) > 0 && line.contains(" failure");
    let summary = output.stdout.lines().rfind(is_summary).unwrap_or_else(|| panic!("no totals: {output}"));

    let native = [&["example", "runs", "tests"][..], &["failure", "error"], &["pending", "skip", "omission"]];
    let expected = [&[""][..], &["fail", "error"], &["todo", "omit"]];
    assert_eq!(
        native.map(|words| sum(summary, words)),
        expected.map(|words| sum(&case.counts, words)),
        "{output}"
    );
    case.check_files(&project);
}

/// Adds up those parts of `3 runs, 1 failures` whose word begins with one of `words`.
fn sum(totals: &str, words: &[&str]) -> u32 {
    let parts = totals.split(", ").filter_map(|part| part.split_once(' '));
    let wanted = parts.filter(|(_, word)| words.iter().any(|start| word.starts_with(start)));
    wanted.filter_map(|(number, _)| number.parse::<u32>().ok()).sum()
}
