//! Turns on the probes that were asked for, and passes on what they saw.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::Config;
use crate::ledger::Ledger;
use crate::protocol::Command;

/// How long the suite's own `inspect` methods get, unless that would bring a test near its timeout.
const TIME_TO_INSPECT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct ProbeSettings {
    /// Unset, locals are captured wherever that is cheap.
    pub locals: Option<bool>,
}

pub(crate) struct Probes {
    settings: ProbeSettings,
    time_to_inspect: Duration,
}

impl Probes {
    pub(crate) fn start(config: &Config, _scratch: &Path) -> io::Result<Self> {
        let time_to_inspect = config.timeout.map_or(TIME_TO_INSPECT, |limit| TIME_TO_INSPECT.min(limit / 10));
        Ok(Self { settings: config.probes.clone(), time_to_inspect })
    }

    /// Adds their settings to a loader's `boot` command.
    pub(crate) fn brief(&self, boot: Command) -> Command {
        boot.list("probes", (self.settings.locals != Some(false)).then_some("locals"))
            .flag("insist_on_locals", self.settings.locals == Some(true))
            .field("inspect_microseconds", self.time_to_inspect.as_micros())
    }

    /// Called at each tick, once the suite has started.
    pub(crate) fn collect(&mut self, _ledger: &mut Ledger<'_>) {}

    /// Called when every process has ended.
    pub(crate) fn finish(&mut self, _ledger: &mut Ledger<'_>) {}
}
