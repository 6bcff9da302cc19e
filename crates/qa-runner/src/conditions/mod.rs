//! Circumstances that are imposed on the tests.

use std::process;

use nix::unistd::Pid;

use crate::protocol::Command;
use crate::{Config, Error};

#[derive(Clone, Debug, Default)]
pub struct Conditions {}

pub(crate) struct Imposed {}

impl Imposed {
    pub(crate) fn start(config: &Config, _scratch: &std::path::Path) -> Result<Self, Error> {
        let Conditions {} = config.conditions;
        Ok(Self {})
    }

    /// Changes how a loader is started.
    pub(crate) fn impose(&self, _ruby: &mut process::Command) {}

    /// Adds to the `boot` command of a loader that has been started.
    pub(crate) fn brief(&mut self, boot: Command, _loader: Option<Pid>) -> Command {
        boot
    }

    /// Called while no worker runs.
    pub(crate) fn begin_round(&mut self, _round: u32) {}
}
