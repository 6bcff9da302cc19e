//! Holds qa against `fixtures/hazards`: tiny suites that misbehave on purpose, each with a `case.toml`
//! that says what must come out. A new folder there is a new set of tests.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod native;

use std::{env, fs};

use libtest_mimic::{Arguments, Trial};

use crate::case::Case;
use crate::support::{Ruby, repository};

fn main() -> std::process::ExitCode {
    let folders = fs::read_dir(repository().join("fixtures/hazards")).unwrap();
    let mut cases: Vec<Case> = folders.map(|folder| Case::read(&folder.unwrap().path())).collect();
    cases.sort_by(|left, right| left.name.cmp(&right.name));

    let mut trials = Vec::new();
    for case in cases {
        // .config/nextest.toml schedules the cases that wait for a timeout by this prefix.
        let prefix = if case.hangs { "hazards::hanging" } else { "hazards" };
        let trial = |way: &str, check: fn(&Case)| {
            let case = case.clone();
            Trial::test(format!("{prefix}::{}::{way}", case.name), move || {
                check(&case);
                Ok(())
            })
        };
        trials.push(trial("default", Case::check_default));
        trials.push(trial("squash_none", |case| case.check_warm(&Ruby::System, "--squash none")));
        trials.push(trial("squash_all", |case| case.check_warm(&Ruby::System, "--squash all")));
        if !case.system_ruby_only {
            let check = |case: &Case| Ruby::others().iter().for_each(|ruby| case.check_warm(ruby, ""));
            trials.push(trial("other_rubies", check).with_ignored_flag(true));
        }
        if case.native {
            trials.push(trial("native", native::agrees));
        }
    }
    let (arguments, names) = arguments_and_names();
    if !names.is_empty() {
        let matches =
            |trial: &str, name: &str| if arguments.exact { trial == name } else { trial.contains(name) };
        trials.retain(|trial| names.iter().any(|name| matches(trial.name(), name)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Takes the names of tests out of the command line. Rust's own harness accepts several, and libtest-mimic only one.
fn arguments_and_names() -> (Arguments, Vec<String>) {
    const TAKE_A_VALUE: [&str; 6] = ["--color", "--format", "--logfile", "--skip", "--test-threads", "-Z"];
    let (mut flags, mut names) = (Vec::<String>::new(), Vec::new());
    for word in env::args() {
        let is_flag =
            word.starts_with('-') || flags.last().is_none_or(|last| TAKE_A_VALUE.contains(&last.as_str()));
        if is_flag { &mut flags } else { &mut names }.push(word);
    }
    (Arguments::from_iter(flags), names)
}
