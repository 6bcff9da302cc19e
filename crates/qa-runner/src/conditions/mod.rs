//! Circumstances that are imposed on the tests. Each is checked before Ruby starts and again inside it,
//! so that no run goes on without one in silence.

mod clock;
mod moment;
#[cfg_attr(not(target_os = "linux"), path = "no_network.rs")]
mod network;
mod stress;
mod zone;

use std::num::NonZeroU32;
use std::path::Path;
use std::process;

use jiff::tz::TimeZone;
use nix::unistd::Pid;

use self::clock::Clock;
use self::network::Sandbox;
use self::stress::Stress;
use self::zone::Zone;
use crate::protocol::Command;
use crate::{Config, Error, vetting};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    /// Workers are paused again and again, and their threads start late.
    pub stress: bool,
    /// The wall-clock time at which every test starts, as people write it: `2024-01-31 23:59:59.9`.
    pub clock: Option<String>,
    /// An IANA name, such as `Europe/Berlin`.
    pub timezone: Option<String>,
    /// Each worker has a network of its own, with nothing but loopback.
    pub isolate_network: bool,
}

impl Conditions {
    /// The flags that impose them on a run.
    pub fn flags(&self) -> Vec<String> {
        let valued = [
            ("--clock", self.clock.as_deref()),
            ("--timezone", self.timezone.as_deref()),
            ("--sandbox", self.isolate_network.then_some("network")),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        self.stress.then_some("--stress").into_iter().chain(valued).map(str::to_owned).collect()
    }
}

pub(crate) struct Imposed {
    zone: Option<Zone>,
    clock: Option<Clock>,
    sandbox: Option<Sandbox>,
    stress: Option<Stress>,
    /// Set if stress comes and goes with the rounds of vetting, which follow this many others.
    plain_rounds: Option<NonZeroU32>,
}

impl Imposed {
    pub(crate) fn start(config: &Config, scratch: &Path) -> Result<Self, Error> {
        let Conditions { stress, clock, timezone, isolate_network } = &config.conditions;
        let zone = timezone.as_deref().map(Zone::find).transpose()?;
        let rules = || zone.as_ref().map_or_else(TimeZone::system, |zone| zone.rules().clone());
        let plain_rounds = (!stress && vetting::extra_rounds(config) > 0).then_some(config.runs);
        Ok(Self {
            clock: clock.as_deref().map(|time| Clock::set(time, &rules())).transpose()?,
            zone,
            sandbox: isolate_network.then(Sandbox::try_out).transpose()?,
            stress: (*stress || plain_rounds.is_some())
                .then(|| Stress::start(scratch, *stress))
                .transpose()?,
            plain_rounds,
        })
    }

    /// Changes how a loader is started.
    pub(crate) fn impose(&self, ruby: &mut process::Command) {
        self.zone.iter().for_each(|zone| zone.impose(ruby));
        self.clock.iter().for_each(|clock| clock.impose(ruby));
        self.sandbox.iter().for_each(|sandbox| sandbox.impose(ruby));
    }

    /// Adds to the `boot` command of a loader that has been started.
    pub(crate) fn brief(&mut self, boot: Command, loader: Option<Pid>) -> Command {
        let boot = self.zone.iter().fold(boot, |boot, zone| zone.brief(boot));
        let boot = self.clock.iter_mut().fold(boot, |boot, clock| clock.brief(boot, loader));
        let boot = self.sandbox.iter().fold(boot, |boot, sandbox| sandbox.brief(boot));
        self.stress.iter().fold(boot, |boot, stress| stress.brief(boot))
    }

    /// Called while no worker runs.
    pub(crate) fn begin_round(&mut self, round: u32) {
        if let (Some(stress), Some(plain_rounds)) = (&self.stress, self.plain_rounds) {
            // It fails only if the scratch folder does, without which no worker can start either.
            let _ = stress.switch(vetting::is_stressed(round, plain_rounds));
        }
    }
}

/// Names the Linux namespace of this `kind` that qa is in, for Ruby to compare with its own.
fn namespace(kind: &str) -> std::io::Result<String> {
    Ok(std::fs::read_link(format!("/proc/self/ns/{kind}"))?.display().to_string())
}
