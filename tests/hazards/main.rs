//! Holds qa against `fixtures/hazards`: tiny suites that misbehave on purpose, each with a `case.toml`
//! that says what must come out. A new folder there is a new set of tests.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod native;

use std::fs;

use libtest_mimic::{Arguments, Trial};

use crate::case::Case;
use crate::support::{Ruby, repository};

fn main() -> std::process::ExitCode {
    let folders = fs::read_dir(repository().join("fixtures/hazards")).unwrap();
    let mut cases: Vec<Case> = folders.map(|folder| Case::read(&folder.unwrap().path())).collect();
    cases.sort_by(|left, right| left.name.cmp(&right.name));

    let mut trials = Vec::new();
    for case in cases {
        let mut add = |way: &str, check: fn(&Case)| {
            let case = case.clone();
            trials.push(Trial::test(format!("{}::{way}", case.name), move || {
                check(&case);
                Ok(())
            }));
        };
        add("default", |case| case.check(&Ruby::System, ""));
        add("squash_file", |case| case.check(&Ruby::System, "--squash file"));
        add("squash_none", |case| case.check(&Ruby::System, "--squash none"));
        add("squash_all", |case| case.check(&Ruby::System, "--squash all"));
        if !case.system_ruby_only {
            add("other_rubies", |case| Ruby::others().iter().for_each(|ruby| case.check(ruby, "")));
        }
        if case.native {
            add("native", native::agrees);
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
