//! Turns on the probes that were asked for, and passes on what they saw.

use std::io;
use std::path::Path;

use crate::Config;
use crate::ledger::Ledger;
use crate::protocol::Command;

#[derive(Clone, Debug, Default)]
pub struct ProbeSettings {}

pub(crate) struct Probes {}

impl Probes {
    pub(crate) fn start(config: &Config, _scratch: &Path) -> io::Result<Self> {
        let ProbeSettings {} = config.probes;
        Ok(Self {})
    }

    /// Adds their settings to a loader's `boot` command.
    pub(crate) fn brief(&self, boot: Command) -> Command {
        boot
    }

    /// Called at each tick, once the suite has started.
    pub(crate) fn collect(&mut self, _ledger: &mut Ledger<'_>) {}

    /// Called when every process has ended.
    pub(crate) fn finish(&mut self, _ledger: &mut Ledger<'_>) {}
}
