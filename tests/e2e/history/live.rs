//! Real RSpec runs, and what the archive makes of them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use super::project::{Project, QA};

fn with_spec(examples: &str) -> Project {
    let project = Project::new();
    fs::create_dir(project.path("spec")).unwrap();
    fs::write(project.path("spec/cart_spec.rb"), format!("RSpec.describe('Cart') do\n{examples}\nend\n"))
        .unwrap();
    project
}

#[test]
fn a_test_that_fails_in_one_of_two_runs_is_flaky_and_one_that_was_fixed_is_not() {
    let project = with_spec("it('adds') { raise KeyError if ENV['UNLUCKY'] }\nit('ships') { raise 'no' }");
    project.qa_with("rspec", &[("UNLUCKY", "1")]);
    project.qa("rspec");
    fs::write(project.path("spec/cart_spec.rb"), "RSpec.describe('Cart') { it('adds') {}; it('ships') {} }")
        .unwrap();
    project.text("rspec");
    let report = project.json("flaky");
    let [flake] = &report["flaky"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        json!([flake["label"], flake["outcomes"], flake["fingerprints"][0]["class"]]),
        json!(["adds", "A..", "KeyError"])
    );
    assert_eq!(report["broken"], json!([]));
}

#[test]
fn the_export_of_a_run_is_the_stream_that_it_wrote() {
    let project = with_spec(
        "it('adds') { total = 1; puts 'hm'; expect(total).to eq 2 }\nit('ships') {}\nxit('waits') {}",
    );
    // A result's `time` is a sum, which can round the other way once its terms are rounded.
    let documents = |stream: String| -> Vec<Value> {
        let mut documents: Vec<Value> =
            stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        documents.iter_mut().for_each(|document| document["time"] = Value::Null);
        documents
    };
    let live = documents(project.qa("rspec --format tapj").stdout);
    assert_eq!(live.last().unwrap()["counts"]["total"], 3);
    assert_eq!(documents(project.text("export last")), live);
}

#[test]
fn eight_runs_record_at_once() {
    let project = with_spec("100.times { |number| it(number.to_s) {} }");
    thread::scope(|scope| {
        for _ in 0..8 {
            let mut command = project.command(QA);
            scope.spawn(move || assert!(command.arg("rspec").output().unwrap().status.success()));
        }
    });
    let passes: Vec<_> =
        project.json("runs").as_array().unwrap().iter().map(|run| run["counts"]["pass"].clone()).collect();
    assert_eq!(passes, [100; 8]);
}

#[test]
fn a_killed_run_is_cut_and_keeps_what_it_had() {
    let project = with_spec("it('adds') {}\nit('hangs') { sleep 0.05 while File.exist?(__FILE__) }");
    let mut qa =
        project.command(QA).args(["rspec", "--format", "tapj"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut stream = BufReader::new(qa.stdout.take().unwrap()).lines();
    assert!(stream.any(|line| line.unwrap().contains(r#""status":"pass""#)));
    let deadline = Instant::now() + Duration::from_secs(60);
    while project.json("runs")[0]["counts"]["pass"] != 1 && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(20));
    }
    qa.kill().unwrap();
    qa.wait().unwrap();
    let run = &project.json("runs")[0];
    assert_eq!(json!([run["ending"], run["counts"]["pass"]]), json!(["cut", 1]));
}

#[test]
fn a_corrupt_archive_costs_a_run_one_warning() {
    let project = with_spec("it('adds') {}");
    let notes = "not a database\n".repeat(100);
    fs::create_dir(project.path(".qa")).unwrap();
    fs::write(project.path(".qa/archive.sqlite3"), &notes).unwrap();
    let answer = project.qa("rspec");
    assert_eq!((answer.status, answer.stderr.matches("is corrupt").count()), (0, 1), "{}", answer.stderr);
    assert_eq!(fs::read_to_string(project.path(".qa/archive.sqlite3")).unwrap(), notes);
}
