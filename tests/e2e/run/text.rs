//! No command lets users' text act on a terminal or on GitHub's runner.

use super::samples::specs;
use crate::support::Output;

const NAME: &str = "x ##[error]a \x1b[2J \u{9b} \u{202e}\n::error::b";

#[track_caller]
fn assert_inert(output: &Output) {
    let text = output.text();
    assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']) && !text.contains("##["), "{output}");
    assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{output}");
    assert!(text.contains("error"), "the text is missing from {output}");
}

#[test]
fn names_messages_and_arguments_stay_text_in_every_command() {
    let test = "it(ENV['TEXT']) { |test| raise test.description if File.write('../n', 'x', mode: 'a') && File.size('../n').odd? }";
    let project = specs(&[test]).env("TEXT", NAME);
    let run = project.sh("qa rspec --runs 4 --jobs 1 --suite-label \"$TEXT\" --format tapj");
    assert_inert(run.exits(1));
    let documents =
        run.lines().into_iter().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(documents.filter(|document| document["label"] == NAME).count(), 4);
    for command in ["flaky", "score", "runs"] {
        for format in ["text", "json", "csv", "markdown"] {
            assert_inert(project.qa(&format!("{command} --format {format}")).exits(0));
        }
    }
    for command in
        ["flaky show 1", "flaky issue 1", "export last", "report -o -", "rspec --list --format json"]
    {
        assert_inert(project.qa(command).exits(0));
    }
    assert_inert(&project.qa("replay last --format tapj"));
    assert_inert(&project.sh("QA_LOG=debug qa rspec"));
    for command in ["rspec", "flaky show", "import", "rspec --jobs", "-C"] {
        assert_inert(project.sh(&format!("qa {command} \"no $TEXT\"")).exits(64));
    }
}
