//! The flags that put tests to a harder trial than a plain run does.

use std::path::Path;

use clap::ValueEnum;
use qa_runner::{Conditions, Config};
use serde::Serialize;

use crate::exit::Failure;

/// A run that has one of these among its settings is no evidence of how its tests behave when left alone.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ScrutinyFlags {
    /// Starve the tests of CPU and I/O, as a busy machine would
    #[arg(long, help_heading = "Conditions")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stress: bool,
    /// Start every test at this time, such as "2024-01-31 23:59:59.9"; needs libfaketime
    #[arg(long, value_name = "TIME", help_heading = "Conditions")]
    clock: Option<String>,
    /// Run in this time zone, such as Pacific/Auckland
    #[arg(long, value_name = "ZONE", help_heading = "Conditions")]
    timezone: Option<String>,
    /// Give each worker a network of its own, with nothing but loopback
    #[arg(long, value_name = "WHAT", ignore_case = true, help_heading = "Conditions")]
    sandbox: Option<Sandbox>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Sandbox {
    Network,
}

impl ScrutinyFlags {
    pub(super) fn apply(&self, config: &mut Config, _archive: Option<&Path>) -> Result<(), Failure> {
        config.conditions = Conditions {
            stress: self.stress,
            clock: self.clock.clone(),
            timezone: self.timezone.clone(),
            isolate_network: self.sandbox == Some(Sandbox::Network),
        };
        config.invocation.extend(config.conditions.flags());
        Ok(())
    }
}
