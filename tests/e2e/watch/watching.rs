//! A qa that is watching a project, and small projects for it to watch.

use std::fs;
use std::io::{self, PipeWriter, Write};

use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Background, Output, Project, QA, Test};

const PROMPT: &str = "Watching for changes.";

/// Every test prints the price that it saw. Each boot that passes the helper adds a line to `../boots`.
pub(crate) fn shop() -> Project {
    let helper = "File.open('../boots', 'a') { |log| log.puts }\nrequire 'tax'\n";
    let test = |name: &str| {
        format!(
            "require 'helper'\nrequire '{name}'\nclass {}Test < TEST_CASE\n  def test_price\n    \
             print {name}_price + TAX\n  end\nend\n",
            name.to_uppercase()
        )
    };
    Project::new()
        .file("lib/tax.rb", "TAX = 0\n")
        .file("lib/pen.rb", &price("pen", 1))
        .file("lib/ink.rb", &price("ink", 2))
        .file("test/helper.rb", &format!("require 'minitest/autorun'\nTEST_CASE = Minitest::Test\n{helper}"))
        .file("test/pen_test.rb", &test("pen"))
        .file("test/ink_test.rb", &test("ink"))
}

pub(crate) fn with_helper(lines: &str) -> Project {
    let project = shop();
    project.write("test/helper.rb", &format!("{}{lines}\n", project.read("test/helper.rb")));
    project
}

pub(crate) fn is_running(pid: &Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn price(name: &str, cents: u32) -> String {
    format!("def {name}_price\n  {cents}\nend\n")
}

pub(crate) struct Watching<'a> {
    project: &'a Project,
    pub(crate) qa: Background,
    keys: PipeWriter,
    /// How much of standard output and standard error has been dealt with.
    read: (usize, usize),
}

/// What came between two prompts.
pub(crate) struct Round {
    /// Each run's results.
    pub(crate) runs: Vec<Vec<Test>>,
    pub(crate) said: String,
}

impl<'a> Watching<'a> {
    pub(crate) fn start(project: &'a Project, words: &str) -> Self {
        let (input, keys) = io::pipe().unwrap();
        let mut command = project.command(QA);
        command.args(words.split(' ')).args(["--watch", "--format=tapj"]).stdin(input);
        Self { project, qa: project.spawn(&mut command), keys, read: (0, 0) }
    }

    /// Waits until qa is idle again.
    #[track_caller]
    pub(crate) fn round(&mut self) -> Round {
        let (results, remarks) = self.read;
        self.qa.wait_for(PROMPT, |qa| qa.so_far(0).stderr[remarks..].contains(PROMPT));
        let Output { stdout, stderr, .. } = self.qa.so_far(0);
        self.read = (stdout.len(), stderr.len());
        let mut runs: Vec<Vec<Test>> = Vec::new();
        for document in stdout[results..].lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            match document["type"].as_str() {
                Some("suite") => runs.push(Vec::new()),
                Some("test") => runs.last_mut().unwrap().push(Test(document)),
                _ => {}
            }
        }
        Round { runs, said: stderr[remarks..].to_owned() }
    }

    /// In one step, however busy the machine is.
    pub(crate) fn put(&self, name: &str, text: &str) {
        let draft = self.project.outside("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.project.path(name)).unwrap();
    }

    #[track_caller]
    pub(crate) fn save(&mut self, name: &str, text: &str) -> Round {
        self.put(name, text);
        self.round()
    }

    #[track_caller]
    pub(crate) fn press(&mut self, key: &str) -> Round {
        self.keys.write_all(key.as_bytes()).unwrap();
        self.round()
    }

    /// For a change of several steps, which on a busy machine may be followed by several runs.
    #[track_caller]
    pub(crate) fn comes_to(&mut self, results: &str) {
        while self.round().results().last().is_none_or(|last| last != results) {}
    }

    pub(crate) fn boots(&self) -> usize {
        self.project.read("../boots").lines().count()
    }

    #[track_caller]
    pub(crate) fn quit(mut self) -> Output {
        self.keys.write_all(b"q").unwrap();
        let output = self.qa.wait();
        output.exits(0);
        output
    }
}

impl Round {
    /// For each run, what its passing tests printed and the status of the others, sorted.
    pub(crate) fn results(&self) -> Vec<String> {
        let result =
            |test: &Test| if test.status() == "pass" { test.output() } else { test.status().to_owned() };
        let spell = |tests: &Vec<Test>| {
            let mut results: Vec<String> = tests.iter().map(result).collect();
            results.sort();
            results.join(" ")
        };
        self.runs.iter().map(spell).collect()
    }

    /// There was one run.
    #[track_caller]
    pub(crate) fn gives(&self, results: &str) -> &Self {
        assert_eq!(self.results(), [results], "{}", self.said);
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.said.contains(text), "{text:?} is missing from {}", self.said);
        self
    }
}
