//! Turns on the probes that were asked for, and passes on what they saw.

mod coverage;
mod journal;
mod os;
mod sampler;
mod timeline;
mod tracer;
mod watch;

use std::io;
use std::path::Path;
use std::time::Duration;

use self::coverage::Coverage;
use self::sampler::Sampler;
use self::tracer::Tracer;
use self::watch::Watcher;
pub use self::watch::{Watch, WatchedParameter};
use crate::Config;
use crate::ledger::Ledger;
use crate::protocol::Command;

/// How long the suite's own `inspect` methods get, unless that would bring a test near its timeout.
const TIME_TO_INSPECT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct ProbeSettings {
    /// Unset, locals are captured wherever that is cheap.
    pub locals: Option<bool>,
    pub samples: bool,
    pub trace: bool,
    pub coverage: bool,
    pub watch: Option<Watch>,
}

pub(crate) struct Probes {
    locals: Option<bool>,
    time_to_inspect: Duration,
    sampler: Option<Sampler>,
    tracer: Option<Tracer>,
    coverage: Option<Coverage>,
    watcher: Option<Watcher>,
}

impl Probes {
    pub(crate) fn start(config: &Config, scratch: &Path) -> io::Result<Self> {
        let ProbeSettings { locals, samples, trace, coverage, ref watch } = config.probes;
        Ok(Self {
            locals,
            time_to_inspect: config.timeout.map_or(TIME_TO_INSPECT, |limit| TIME_TO_INSPECT.min(limit / 10)),
            sampler: samples.then(|| Sampler::start(scratch)).transpose()?,
            tracer: trace.then(|| Tracer::start(scratch)).transpose()?,
            coverage: coverage.then(|| Coverage::start(scratch)).transpose()?,
            watcher: watch.as_ref().map(|watch| Watcher::start(watch, scratch)).transpose()?,
        })
    }

    /// Adds their settings to a loader's `boot` command.
    pub(crate) fn brief(&self, boot: Command) -> Command {
        let wanted = [
            ("locals", self.locals != Some(false)),
            ("samples", self.sampler.is_some()),
            ("trace", self.tracer.is_some()),
            ("coverage", self.coverage.is_some()),
            ("values", self.watcher.is_some()),
        ];
        boot.list("probes", wanted.into_iter().filter_map(|(name, wanted)| wanted.then_some(name)))
            .flag("insist_on_locals", self.locals == Some(true))
            .field("inspect_microseconds", self.time_to_inspect.as_micros())
            .field("sample_microseconds", sampler::INTERVAL.as_micros())
    }

    /// Called at each tick, once the suite has started.
    pub(crate) fn collect(&mut self, ledger: &mut Ledger<'_>) {
        if let Some(sampler) = &mut self.sampler {
            sampler.collect(ledger);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.collect(ledger);
        }
        if let Some(coverage) = &mut self.coverage {
            coverage.collect(ledger);
        }
    }

    /// Called when every process has ended.
    pub(crate) fn finish(&mut self, ledger: &mut Ledger<'_>) {
        if let Some(sampler) = &mut self.sampler {
            sampler.finish(ledger);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.finish(ledger);
        }
        if let Some(coverage) = &mut self.coverage {
            coverage.collect(ledger);
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.finish();
        }
    }
}

fn test_index(text: &str, ledger: &Ledger<'_>) -> Option<usize> {
    text.parse().ok().filter(|test| *test < ledger.catalog.len())
}
