//! Follows a build from its start to its verdict, as one stream of events.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use qa_coderef::Snapshot;
use qa_redis::{Address, BuildClient, BuildId, BuildStatus, LogPage, LogReader};
use qa_tapj::{CancelReason, Event, Exit, Sink, Suite};

use super::merge::{BuildEnd, Merger};
use crate::config::ProbeSettings;
use crate::distributed::common::{POLL_INTERVAL, list_some, requestable_probes};
use crate::distributed::manifest::BuildManifest;
use crate::error::Error;
use crate::process::{self, Signals};

const WAIT_FOR_FIRST_NODE: Duration = Duration::from_secs(60);

pub struct CollectOptions {
    pub address: Address,
    pub build: BuildId,
    /// How long to wait while no node is at work, if the user gave `--wait`.
    pub wait: Option<Duration>,
    /// The probes that the outputs need. Nodes that start later turn them on.
    pub probes: ProbeSettings,
    /// The code that the build must have tested.
    pub coderef: Option<String>,
    pub project: PathBuf,
}

/// Follows a build and sends its events to `sink`. The exit status is 0 only if every test has exactly one
/// final result and none failed.
pub fn collect(options: &CollectOptions, sink: &mut dyn Sink) -> Result<Exit, Error> {
    let mut collector = Collector {
        options,
        server: BuildClient::new(options.address.clone(), options.build.clone()),
        log: LogReader::default(),
        signals: Signals::listen()?,
        cancelled: None,
        sink,
    };
    let Some((page, manifest)) = collector.await_build()? else {
        return Ok(collector.cancelled.map_or(Exit::UNABLE, CancelReason::exit));
    };
    let unreadable = |error| Error::Queue(format!("cannot read build {}: {error}", options.build));
    let manifest = BuildManifest::read(&manifest).map_err(unreadable)?;
    let suite = Suite { run: page.build_status.uid.as_str().into(), ..manifest.suite().map_err(unreadable)? };
    refuse_stale(options, &suite, &manifest, &page.build_status)?;
    let mut merger = Merger::new(&manifest, suite, options.probes.clone());
    let outcome = collector.follow(page, &mut merger);
    let exit = merger.finish(outcome);
    collector.emit(&mut merger);
    Ok(exit)
}

struct Collector<'a> {
    options: &'a CollectOptions,
    server: BuildClient,
    log: LogReader,
    signals: Signals,
    cancelled: Option<CancelReason>,
    sink: &'a mut dyn Sink,
}

impl Collector<'_> {
    /// Waits for the build to exist, and returns its first log page and its manifest, unless a signal comes
    /// first.
    fn await_build(&mut self) -> Result<Option<(LogPage, Vec<u8>)>, Error> {
        let CollectOptions { build, address, wait, probes, .. } = self.options;
        let mut probes = probes.clone();
        let requested: Vec<&str> =
            requestable_probes(&mut probes).iter().filter(|(_, on)| **on).map(|(name, _)| *name).collect();
        let connect = |server: &mut BuildClient| match requested.is_empty() {
            true => server.requested_probes().map(|probes| probes.map(drop)),
            false => server.request_probes(&requested),
        };
        if self.retry(|collector| Ok(connect(&mut collector.server)?))?.is_none() {
            return Ok(None);
        }
        let (began, wait) = (Instant::now(), wait.unwrap_or(WAIT_FOR_FIRST_NODE));
        self.server.set_timeouts(wait.min(WAIT_FOR_FIRST_NODE) / 2);
        let first_page = self.retry(|collector| match collector.log.read(&mut collector.server)? {
            None if began.elapsed() >= wait => Err(Error::Queue(format!(
                "Redis at {address} has no build {build}, after {} s. No node has started it, or its queue \
                 is lost or has expired. Check --build, or give a longer --wait.",
                wait.as_secs_f64()
            ))),
            page => Ok(page),
        })?;
        let Some(page) = first_page else { return Ok(None) };
        self.server.set_timeouts(Duration::from_millis(page.build_status.lease_milliseconds));
        Ok(self.retry(|collector| Ok(collector.server.manifest()?))?.map(|manifest| (page, manifest)))
    }

    fn retry<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        while self.cancelled.is_none() {
            if let Some(answer) = attempt(self)? {
                return Ok(Some(answer));
            }
            self.pause(POLL_INTERVAL);
        }
        Ok(None)
    }

    fn follow(&mut self, mut page: LogPage, merger: &mut Merger<'_>) -> BuildEnd {
        loop {
            let LogPage { entries, is_last, build_status } = page;
            if let Err(error) = entries.into_iter().try_for_each(|entry| merger.add(entry)) {
                return BuildEnd::Lost(format!("cannot read what a node reported: {error}"));
            }
            self.emit(merger);
            // With no node left, a failing hook would only fail the next one too.
            let wait = self.options.wait.unwrap_or(Duration::from_millis(build_status.lease_milliseconds));
            let should_give_up =
                Duration::from_millis(build_status.milliseconds_without_nodes) >= wait || merger.is_broken();
            if is_last && (build_status.is_over || (build_status.nodes == 0 && should_give_up)) {
                return BuildEnd::Ended(build_status);
            }
            self.pause(if is_last { POLL_INTERVAL } else { Duration::ZERO });
            let mut failures = 0;
            let next = self.retry(|collector| {
                // A single failure may be no more than a connection that was closed.
                if let Some(outage) = collector.server.outage_message().filter(|_| failures == 2) {
                    merger.warn(outage);
                    collector.emit(merger);
                }
                failures += 1;
                Ok(collector.log.read(&mut collector.server)?)
            });
            page = match next {
                Ok(Some(page)) => page,
                Ok(None) => return BuildEnd::Cancelled(self.cancelled),
                Err(error) => return BuildEnd::Lost(error.to_string()),
            };
        }
    }

    fn emit(&mut self, merger: &mut Merger<'_>) {
        let events: Vec<Event> = merger.take_events();
        let failures = events.iter().filter(|event| self.sink.record(event).is_err()).count();
        self.cancel_if(failures > 0);
    }

    fn pause(&mut self, longest: Duration) {
        let sink_failed = self.sink.tick().is_err();
        self.cancel_if(sink_failed);
        if process::wait(&mut [], self.signals.alarm(), longest) {
            let signal = self.signals.requests_to_stop().first().copied();
            self.cancelled = self.cancelled.or(signal.map(CancelReason::Signal));
        }
    }

    fn cancel_if(&mut self, sink_failed: bool) {
        self.cancelled = self.cancelled.or(sink_failed.then_some(CancelReason::OutputClosed));
    }
}

/// Refuses a build that tested other code. An id that is used again finds the old build, whose verdict says
/// nothing of new code.
fn refuse_stale(
    options: &CollectOptions,
    suite: &Suite,
    manifest: &BuildManifest,
    build_status: &BuildStatus,
) -> Result<(), Error> {
    let tested = suite.coderef.as_deref().unwrap_or_default();
    let is_checkout =
        manifest.tests.first().is_some_and(|test| options.project.join(&test.test_file).exists());
    let problem = match &options.coderef {
        Some(coderef) if coderef == tested => return Ok(()),
        Some(coderef) => format!("tests {tested}, not {coderef}"),
        None if build_status.is_reused => {
            "was over when a node with other code, tests or flags came to it".to_owned()
        }
        None if is_checkout => {
            // A file that only one side has may be generated, so only one that both have counts.
            let here =
                Snapshot::take(&options.project, &[], None).map(|code| code.sources()).unwrap_or_default();
            let differs = |(name, content): &(&String, &String)| {
                manifest.sources.get(*name).is_some_and(|theirs| theirs != *content)
            };
            match list_some(here.iter().filter(differs).map(|(name, _)| name)) {
                names if names.is_empty() => return Ok(()),
                names => format!("tests other code than this checkout's, in: {names}"),
            }
        }
        None => return Ok(()),
    };
    Err(Error::Usage(format!(
        "build {} {problem}. Give --build an id that is new for each build. To see this one all the same, \
         add --suite-coderef {}.",
        options.build,
        qa_suite::quote(tested)
    )))
}
