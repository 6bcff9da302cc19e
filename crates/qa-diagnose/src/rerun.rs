//! The settings that it takes to run an archived run's tests again.

use std::path::Path;
use std::time::Duration;

use indexmap::IndexSet;
use qa_command::{Failure, command_prefix, working_folder};
use qa_flaky::Conditions;
use qa_runner::{Config, Framework, Preload};
use qa_tapj::Suite;
use serde_json::Value;

/// RSpec's flags that choose tests by how they fared last time, which has changed since.
const STATEFUL_FLAGS: [&str; 3] = ["--only-failures", "--next-failure", "-n"];

/// Builds a `Config` that loads at least the files that the run did, and selects all their tests.
pub(crate) fn config(suite: &Suite) -> Result<Config, Failure> {
    let project = working_folder()?;
    let framework = framework(suite).map_or_else(|| qa_runner::detect_framework(&project, &[]), Ok)?;
    let is_on = |name| suite.settings.get(name) != Some(&Value::Bool(false));
    let mut flags = list(suite, "framework-flags");
    flags.retain(|flag| framework != Framework::RSpec || !STATEFUL_FLAGS.contains(&flag.as_str()));
    let tags = list(suite, "tag").into_iter().map(|tag| format!("--tag={tag}"));
    let timeout = suite.settings.get("timeout").and_then(Value::as_f64).filter(|&seconds| seconds > 0.0);
    Ok(Config {
        targets: files(suite, &project),
        exclude: list(suite, "exclude"),
        load_path: list(suite, "include"),
        requires: list(suite, "require"),
        framework_arguments: tags.chain(flags.iter().cloned()).collect(),
        arguments_to_repeat: flags,
        preload: (text(suite, "preload").as_deref() == Some(Preload::PerWorker.name()))
            .then_some(Preload::PerWorker),
        seed: suite.seed,
        databases: is_on("databases"),
        timeout: timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        invocation: command_prefix(framework),
        ..Config::new(framework, project)
    })
}

/// Returns the run's framework. It is `None` for another tool's run.
pub(crate) fn framework(suite: &Suite) -> Option<Framework> {
    let all = [Framework::RSpec, Framework::Minitest, Framework::TestUnit];
    all.into_iter().find(|framework| suite.framework.as_deref() == Some(framework.name()))
}

/// Returns the run's targets without their lines and ids, which may have moved. An empty list means the
/// whole suite.
pub(crate) fn files(suite: &Suite, project: &Path) -> Vec<String> {
    let file = |target: String| {
        let end =
            target.find(".rb:").or_else(|| target.find(".rb[")).filter(|_| !project.join(&target).exists());
        end.map_or(target.as_str(), |end| &target[..end + 3]).to_owned()
    };
    let mut files: IndexSet<String> = list(suite, "targets").into_iter().map(file).collect();
    let is_id = |target: &String| target.contains('#') || target.ends_with(')');
    if files.iter().any(|target| is_id(target) && !project.join(target).exists()) {
        files.insert("test".to_owned());
    }
    files.retain(|file| project.join(file).exists() || (file.contains(['*', '?', '{']) && !is_id(file)));
    files.into_iter().collect()
}

pub(crate) fn conditions(suite: &Suite) -> Conditions {
    Conditions {
        stress: suite.settings.get("stress") == Some(&Value::Bool(true)),
        clock: text(suite, "clock"),
        timezone: text(suite, "timezone"),
        offline: text(suite, "sandbox").is_some(),
    }
}

pub(crate) fn impose(conditions: &Conditions) -> qa_runner::Conditions {
    let Conditions { stress, clock, timezone, offline } = conditions.clone();
    qa_runner::Conditions { stress, clock, timezone, isolate_network: offline }
}

/// Returns the flags that a command needs to load and time its tests, and impose conditions, as `config`
/// does.
pub(crate) fn flags(config: &Config) -> Vec<String> {
    let timeout: Vec<String> = config.timeout.iter().map(|limit| limit.as_secs_f64().to_string()).collect();
    let valued = [
        ("-I", &config.load_path),
        ("-r", &config.requires),
        ("--exclude", &config.exclude),
        ("--timeout", &timeout),
    ];
    let pairs = valued
        .into_iter()
        .flat_map(|(flag, values)| values.iter().map(move |value| [flag.to_owned(), value.clone()]));
    pairs.flatten().chain(config.conditions.flags()).collect()
}

fn list(suite: &Suite, name: &str) -> Vec<String> {
    let values = suite.settings.get(name).and_then(Value::as_array).into_iter().flatten();
    values.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn text(suite: &Suite, name: &str) -> Option<String> {
    suite.settings.get(name)?.as_str().map(str::to_owned)
}
