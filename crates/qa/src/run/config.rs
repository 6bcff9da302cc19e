//! Builds the runner's `Config` from the flags.

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use qa_command::{Failure, command_prefix};
use qa_runner::{Config, Framework};

use super::request::RunRequest;
use crate::output::RunFormat;

pub(crate) fn build(
    request: &RunRequest,
    project: PathBuf,
    invocation: Vec<String>,
) -> Result<Config, Failure> {
    let flags = &request.flags;
    let stdout_is_taken = flags.format == RunFormat::Tapj;
    Ok(Config {
        targets: flags.targets.clone(),
        exclude: flags.exclude.clone(),
        filter: flags.filter.clone(),
        shard: flags.shard.resolve()?,
        load_path: flags.include.clone(),
        requires: flags.require.clone(),
        framework_arguments: request.rspec.arguments().chain(flags.framework_flags.iter().cloned()).collect(),
        jobs: flags.jobs.and_then(NonZeroU32::new).map_or_else(default_jobs, Ok)?,
        squash: flags.squash.map(Into::into),
        preload: flags.preload.map(Into::into),
        seed: flags.seed,
        runs: flags.runs,
        retries: flags.retries,
        fail_on_flaky: flags.fail_on_flaky,
        fail_fast: flags.fail_fast,
        warmup: flags.warmup,
        databases: flags.databases,
        probes: flags.probes.settings(flags.coverage.is_wanted()),
        serial: flags.serial.clone(),
        capture: flags.capture_standard_fds,
        debug: flags.debug,
        terminal: !stdout_is_taken && is_in_foreground(),
        stdout_is_taken,
        // Time at a debugger's prompt is not the test's.
        timeout: flags.timeout.filter(|seconds| *seconds > 0.0 && !flags.debug).map(Duration::from_secs_f64),
        invocation,
        arguments_to_repeat: flags.framework_flags.clone(),
        ..Config::new(request.framework, project)
    })
}

fn default_jobs() -> Result<NonZeroU32, Failure> {
    let cores = thread::available_parallelism().ok().and_then(|cores| NonZeroU32::try_from(cores).ok());
    match env::var("PARALLEL_TEST_PROCESSORS").as_deref().map(str::trim) {
        Err(_) | Ok("") => Ok(cores.unwrap_or(NonZeroU32::MIN)),
        Ok(text) => text.parse().map_err(|_| {
            Failure::usage(format!(
                "PARALLEL_TEST_PROCESSORS is {text}, but must be a number of workers, from 1"
            ))
        }),
    }
}

/// Returns whether a person is at the terminal. CI systems often give jobs a terminal that nobody watches.
fn is_in_foreground() -> bool {
    io::stdout().is_terminal()
        && env::var_os("CI").is_none()
        && nix::unistd::tcgetpgrp(io::stdin()) == Ok(nix::unistd::getpgrp())
}

/// Returns the start of a command that reruns failures. It has those `typed` flags that can change a test's
/// outcome.
pub(crate) fn invocation(
    framework: Framework,
    chdir: Option<PathBuf>,
    typed: Option<&RunRequest>,
) -> Vec<String> {
    let mut words = command_prefix(framework);
    let mut add = |flag: &str, values: Vec<String>| {
        words.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value]));
    };
    add("-C", chdir.iter().map(|folder| folder.display().to_string()).collect());
    if let Some(RunRequest { flags, .. }) = typed {
        add("-I", flags.include.clone());
        add("-r", flags.require.clone());
        add("--exclude", flags.exclude.clone());
        add(
            "--squash",
            flags.squash.iter().map(|&squash| qa_runner::Squash::from(squash).name().to_owned()).collect(),
        );
        add("--timeout", flags.timeout.iter().map(f64::to_string).collect());
    }
    words
}
