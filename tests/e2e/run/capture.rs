//! What tests print, and what qa prints where there is no terminal.

use super::samples::{sample, specs};

/// What it prints is not in its source, which a failure also shows.
const TALKS: &str =
    "it('passes') { puts 'FROM A PASS'.downcase }\nit('fails') { warn 'FROM A FAILURE'.downcase; raise }";

#[test]
fn output_is_shown_for_failures_and_on_request() {
    let project = specs(&[TALKS]);
    let run = project.run("rspec");
    run.says("from a failure").never_says("from a pass");
    assert_eq!(
        (run.test("passes").text("/stdout"), run.test("fails").text("/stderr")),
        ("from a pass\n", "from a failure\n")
    );
    project.qa("rspec --show-output").says("from a pass");
}

#[test]
fn capture_can_be_turned_off() {
    let run = specs(&[TALKS]).run("rspec --capture-standard-fds=false");
    assert!(run.stdout.contains("from a pass") && run.stderr.contains("from a failure"), "{}", run.output);
    assert_eq!(run.test("passes").output(), "");
}

#[test]
fn long_output_keeps_its_head_and_tail_and_says_what_was_cut() {
    let run = specs(&["it('talks') { puts 'head', 'x' * 20_000_000, 'tail' }"]).run("rspec");
    let output = run.test("talks").output();
    assert!(output.starts_with("head\n") && output.ends_with("tail\n") && output.len() < 2_000_000);
    assert!(output.contains("cut"), "{}", output.replace('x', ""));
}

#[test]
fn output_outside_tests_is_not_swallowed() {
    let group = "puts 'while loading'\nafter(:context) { puts 'in a hook' }\nat_exit { warn 'at exit' }\nit('passes') {}";
    specs(&[group]).run("rspec").expect(0, "1 pass").says("while loading").says("in a hook").says("at exit");
}

#[test]
fn tests_do_not_read_qas_input() {
    let project = specs(&["it('reads') { expect($stdin.read).to eq('') }"]);
    project.sh("echo typed | qa rspec").exits(0);
    project.sh("qa rspec --debug </dev/null").exits(0);
}

#[test]
fn a_log_has_no_escape_codes_not_even_a_tests() {
    let output =
        specs(&[r#"it("\e[2Jclears") { puts "\e[31mred\e]0;title\a"; raise "\e[1;1H\r" }"#]).qa("rspec");
    output.exits(1).says("red").never_says("\u{1b}").never_says("\r").never_says("\u{7}");
}

#[test]
fn tapj_on_standard_output_is_nothing_but_tapj() {
    for flags in ["--format tapj", "--format json --capture-standard-fds=false", "--format tapj --debug"] {
        let output = specs(&[&format!("puts 'while loading'\n{TALKS}")]).qa(&format!("rspec {flags}"));
        let types = output.exits(1).lines().into_iter().map(|line| {
            serde_json::from_str::<serde_json::Value>(line).unwrap_or_else(|_| panic!("{output}"))["type"]
                .clone()
        });
        assert_eq!(
            types.filter(|kind| kind != "note").collect::<Vec<_>>(),
            ["suite", "case", "test", "test", "final"]
        );
    }
}

#[test]
fn quiet_leaves_only_the_totals_of_a_green_run() {
    let output = sample("rspec").qa("rspec spec/money --quiet");
    assert_eq!(output.exits(0).says("1 passed").text().trim().lines().count(), 1, "{output}");
}

#[test]
fn a_reader_that_leaves_is_no_crash() {
    // More than a pipe holds, so that qa is sure to find it closed.
    let project = specs(&["2000.times { |n| it(\"fails #{n}\") { raise \"number #{n}\" } }"]);
    for flags in ["", "--format tapj"] {
        let output = project.sh(&format!("qa rspec {flags} | head -n 1; exit ${{PIPESTATUS[0]}}"));
        output.exits(141).never_says("panicked").never_says("Broken pipe");
    }
    project.sh("qa rspec --list | head -n 1").never_says("panicked").says("spec/a_spec.rb[1:1]");
}
