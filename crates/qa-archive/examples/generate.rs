//! Fills an archive with a week of made-up runs, for `script/bench-archive`.
//!
//! Usage: generate FOLDER RUNS TESTS RUNS_PER_CODEREF

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use qa_archive::Recorder;
use qa_tapj::*;

const TESTS_PER_FILE: u32 = 20;
const WORKERS: u32 = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [folder, runs, tests, runs_per_coderef] = &arguments[..] else {
        return Err("usage: generate FOLDER RUNS TESTS RUNS_PER_CODEREF".into());
    };
    let (runs, tests, runs_per_coderef): (u32, u32, u32) =
        (runs.parse()?, tests.parse()?, runs_per_coderef.parse()?);
    let mut random = Rng::with_seed(1);
    let (now, span) = (Timestamp::now(), SignedDuration::from_hours(6 * 24));
    for run in 0..runs {
        let suite = Suite {
            run: format!("{:032x}", random.u128(..)).into(),
            start: now - span.mul_f64(f64::from(runs - run) / f64::from(runs)),
            coderef: Some(format!("{:032x}", Rng::with_seed((run / runs_per_coderef).into()).u128(..))),
            environment: Environment {
                gems: (0..150)
                    .map(|gem| (format!("gem-{gem}"), format!("1.{}", (run + gem) / 200)))
                    .collect(),
                ..Environment::default()
            },
            ..Suite::default()
        };
        let mut recorder = Recorder::new(Path::new(folder), |folder| fs::create_dir_all(folder));
        recorder.record(&Event::SuiteStarted(suite.into()))?;
        record_tests(&mut recorder, run, tests, &mut random)?;
    }
    Ok(())
}

/// Each file runs in a process of its own, and the files come in a new order each time.
fn record_tests(recorder: &mut Recorder, run: u32, tests: u32, random: &mut Rng) -> std::io::Result<()> {
    let mut files: Vec<u32> = (0..tests.div_ceil(TESTS_PER_FILE)).collect();
    random.shuffle(&mut files);
    let mut end = Final::default();
    for (process, file) in (1..).map(ProcessId).zip(files) {
        let worker = WorkerId(process.0 % WORKERS + 1);
        let warmed_like = (process.0 > 1).then_some(ProcessId(1));
        let started =
            Process { id: process, worker, seed: random.u64(..65_536), warmed_like, warmup: Vec::new() };
        recorder.record(&Event::ProcessStarted(started))?;
        for (position, number) in (0..).zip(file * TESTS_PER_FILE..tests.min((file + 1) * TESTS_PER_FILE)) {
            let path = format!("spec/models/model_{file}_spec.rb");
            let mut attempt = || Attempt {
                start: end.time,
                duration: f64::from(number % 200 + 1) / 1000.0 * (0.9 + random.f64() / 5.0),
                place: Some(Place { worker, process, position }),
                ..outcome(run, number, &path, random)
            };
            let (mut earlier, mut last) = (Vec::new(), attempt());
            if last.status == Status::Fail && run.is_multiple_of(2) {
                earlier.push(std::mem::replace(&mut last, attempt()));
            }
            end.time += last.duration / f64::from(WORKERS);
            end.counts.add(last.status);
            let groups = vec![format!("Model{file}"), "when it has been saved".to_owned()];
            let label = format!("keeps the value of attribute {number}");
            let test = Test {
                id: format!("{path}[1:1:{position}]").into(),
                key: TestKey::derive(&path, &groups, &label, 0),
                // Every run has edits that move the tests of a few files.
                line: Some(position * 6 + (run + file) / 200),
                file: Some(path),
                groups,
                label,
                earlier,
                last,
                ..Test::default()
            };
            recorder.record(&Event::TestFinished(test.into()))?;
        }
    }
    recorder.record(&Event::SuiteFinished(end.into()))
}

/// 2% of the tests are flaky and 1% skipped; a few more are broken for ten runs at a time; and in one
/// run of a hundred, an outage fails half the suite.
fn outcome(run: u32, number: u32, file: &str, random: &mut Rng) -> Attempt {
    let (status, class, message) = match number {
        _ if run % 100 == 50 && number.is_multiple_of(2) => {
            (Status::Error, "PG::ConnectionBad", "refused".into())
        }
        _ if number % 50 == 7 && random.u32(..100) < number % 19 + 1 => {
            (Status::Fail, "RSpec::Expectations::ExpectationNotMetError", format!("got {}", random.u32(..)))
        }
        _ if number % 2000 == run / 10 => (Status::Error, "NoMethodError", "undefined method".into()),
        _ if number % 100 == 99 => (Status::Todo, "Skip", "not yet".into()),
        _ => return Attempt::default(),
    };
    let exception = Exception {
        class: class.into(),
        message,
        file: Some(file.into()),
        line: Some(12),
        source: Some(format!("expect(model.attribute_{number}).to eq(value)")),
        backtrace: (12..17).map(|line| format!("{file}:{line}:in 'check'")).collect(),
        ..Exception::default()
    };
    Attempt { status, exception: Some(exception), ..Attempt::default() }
}
