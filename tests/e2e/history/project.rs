//! A folder to run qa in, and runs to fill its archive with.

use std::cell::Cell;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use qa_tapj::{Attempt, Event, Exception, Final, Sink, Status, Suite, Test, Writer};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Project {
    folder: TempDir,
    runs: Cell<i64>,
}

pub(crate) struct Answer {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), runs: Cell::new(0) }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let sways_qa = |name: &str| {
            ["QA_", "CI", "GITHUB_", "COLUMNS", "CLICOLOR", "NO_COLOR"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(sways_qa)) {
            command.env_remove(name);
        }
        command.current_dir(self.folder.path()).env("TZ", "UTC");
        command
    }

    pub(crate) fn qa(&self, words: &str) -> Answer {
        self.qa_with(words, &[])
    }

    pub(crate) fn qa_with(&self, words: &str, variables: &[(&str, &str)]) -> Answer {
        Answer::of(self.command(QA).args(shlex::split(words).unwrap()).envs(variables.iter().copied()))
    }

    /// The output of a command that must succeed.
    pub(crate) fn text(&self, words: &str) -> String {
        let answer = self.qa(words);
        assert_eq!(answer.status, 0, "qa {words}: {}", answer.stderr);
        answer.stdout
    }

    pub(crate) fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{words} --format json"))).unwrap()
    }

    /// Saves a run as TAP-J, and gives the file's name.
    pub(crate) fn save(&self, start: Timestamp, coderef: &str, tests: &[(&str, char)]) -> String {
        let number = self.runs.replace(self.runs.get() + 1);
        let name = format!("run-{number}.tapj");
        let suite = Suite {
            run: format!("abc{number}").into(),
            start: start + SignedDuration::from_secs(number),
            coderef: Some(coderef.into()),
            framework: Some("rspec".into()),
            ..Suite::default()
        };
        let mut writer = Writer::new(File::create(self.path(&name)).unwrap());
        writer.record(&Event::SuiteStarted(suite.into())).unwrap();
        let mut end = Final::default();
        for (line, &(label, outcome)) in (1..).zip(tests) {
            let test = test(label, line, outcome);
            end.counts.add(test.last.status);
            writer.record(&Event::TestFinished(test.into())).unwrap();
        }
        writer.record(&Event::SuiteFinished(end.into())).unwrap();
        name
    }

    /// Archives a run for each column of outcomes, in which `.` is a pass and a letter a way of failing.
    pub(crate) fn archive(&self, start: Timestamp, coderef: &str, tests: &[(&str, &str)]) {
        let files = (0..tests[0].1.len()).map(|run| {
            let column: Vec<_> =
                tests.iter().map(|&(label, row)| (label, row.as_bytes()[run].into())).collect();
            self.save(start, coderef, &column)
        });
        self.text(&format!("import {}", files.collect::<Vec<_>>().join(" ")));
    }
}

pub(crate) const QA: &str = env!("CARGO_BIN_EXE_qa");

impl Answer {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

pub(crate) fn hours_ago(hours: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(hours * 60 + 30)
}

fn test(label: &str, line: u32, outcome: char) -> Test {
    let file = Some("spec/cart_spec.rb".to_owned());
    let exception = (outcome != '.').then(|| Exception {
        class: format!("Error{outcome}"),
        message: "it went\nwrong".into(),
        file: file.clone(),
        line: Some(line + 1),
        source: Some(format!("raise Error{outcome}")),
        backtrace: vec![format!("spec/cart_spec.rb:{}:in 'add'", line + 1)],
        ..Exception::default()
    });
    let status = if exception.is_some() { Status::Error } else { Status::Pass };
    Test {
        id: format!("spec/cart_spec.rb[1:{line}]").into(),
        key: format!("key{line}").into(),
        groups: vec!["Cart".into()],
        label: label.into(),
        file,
        line: Some(line),
        last: Attempt { status, duration: 0.25, exception, ..Attempt::default() },
        ..Test::default()
    }
}
