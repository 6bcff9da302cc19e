//! `--queue` and `--build`, which make a run one node of many.

use std::time::Duration;

use qa_command::Failure;
use qa_redis::{Address, BuildId};
use qa_runner::Config;
use serde::{Serialize, Serializer};

use super::seconds::seconds;

const LEASES: std::ops::RangeInclusive<f64> = 0.5..=3600.0;

#[derive(clap::Args, Serialize)]
pub(crate) struct QueueFlags {
    /// Share the tests with other machines through this Redis: redis://:PASSWORD@HOST:PORT, or rediss:// for TLS
    // It is read later, since clap would repeat a wrong one with any password in it.
    #[arg(long, value_name = "URL", help_heading = "Many machines")]
    #[serde(skip)]
    queue: Option<String>,
    /// Names the build in the queue: the same on all of its nodes, and new for each build
    #[arg(long, value_name = "ID", help_heading = "Many machines")]
    #[serde(serialize_with = "as_text")]
    build: Option<BuildId>,
    /// How long a node may be silent before its work goes to others
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = lease, help_heading = "Many machines")]
    #[serde(skip)]
    pub(crate) lease: Duration,
}

impl QueueFlags {
    pub(crate) fn resolve(&self) -> Result<Option<(Address, BuildId)>, Failure> {
        match (&self.queue, &self.build) {
            (None, None) => Ok(None),
            (Some(url), Some(build)) => Ok(Some((url.parse().map_err(Failure::usage)?, build.clone()))),
            (Some(_), None) => Err(Failure::usage(
                "--queue needs --build ID (or QA_BUILD), the same on all nodes and new for each build, such as \
                 the CI system's number of the run and of its attempt",
            )),
            (None, Some(_)) => Err(Failure::usage("--build needs --queue redis://HOST (or QA_QUEUE)")),
        }
    }
}

pub(crate) fn refuse_conflicts(config: &Config) -> Result<(), Failure> {
    if config.selection.shard.is_some() {
        return Err(Failure::usage("--shard and --queue are two ways to divide a suite. Give only one."));
    }
    if config.output.debug {
        return Err(Failure::usage(
            "--debug needs every test on this machine. Leave out --queue and --build.",
        ));
    }
    Ok(())
}

fn lease(text: &str) -> Result<Duration, String> {
    let seconds = Some(seconds(text)?).filter(|seconds| LEASES.contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or(format!(
        "a lease lasts from {} to {} s",
        LEASES.start(),
        LEASES.end()
    ))
}

fn as_text<S: Serializer>(build: &Option<BuildId>, serializer: S) -> Result<S::Ok, S::Error> {
    build.as_ref().map(BuildId::as_str).serialize(serializer)
}
