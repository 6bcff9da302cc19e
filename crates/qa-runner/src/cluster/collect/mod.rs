//! Follows a build from its start to its verdict, as one stream of events.

mod assembly;
mod nodes;
mod stand_ins;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use qa_coderef::Snapshot;
use qa_redis::{Address, BuildId, Log, Page, Server, Standing};
use qa_tapj::{Event, Sink, Suite};

use self::assembly::{Assembly, Outcome};
use super::charter::Charter;
use super::terms::brief;
use super::{PAUSE, wishes};
use crate::process::{self, Signals};
use crate::{Error, ProbeSettings};

const WAIT_FOR_FIRST_NODE: Duration = Duration::from_secs(60);

pub struct Collection {
    pub address: Address,
    pub build: BuildId,
    /// How long to go on while no node is at work, if the user has said.
    pub wait: Option<Duration>,
    /// What the outputs need. Nodes that start later turn it on.
    pub probes: ProbeSettings,
    /// The code that the build must have tested.
    pub coderef: Option<String>,
    pub project: PathBuf,
}

/// Returns the exit status, which is 0 only if every test has exactly one final result and none failed.
pub fn collect(collection: &Collection, sink: &mut dyn Sink) -> Result<u8, Error> {
    let mut collector = Collector {
        collection,
        server: Server::new(collection.address.clone(), collection.build.clone()),
        log: Log::default(),
        signals: Signals::listen().map_err(Error::system("listen for signals"))?,
        signal: None,
        sink,
    };
    let Some((page, charter)) = collector.await_build()? else {
        return Ok(128 + collector.signal.unwrap_or_default() as u8);
    };
    let unreadable = |error| Error::Queue(format!("cannot read build {}: {error}", collection.build));
    let charter = Charter::read(&charter).map_err(unreadable)?;
    let suite = Suite { run: page.standing.uid.as_str().into(), ..charter.suite().map_err(unreadable)? };
    refuse_stale(collection, &suite, &charter, &page.standing)?;
    let mut assembly = Assembly::new(&charter, suite, collection.probes.clone());
    let outcome = collector.follow(page, &mut assembly);
    let exit_code = assembly.finish(outcome);
    collector.emit(&mut assembly);
    Ok(exit_code)
}

struct Collector<'a> {
    collection: &'a Collection,
    server: Server,
    log: Log,
    signals: Signals,
    signal: Option<i32>,
    sink: &'a mut dyn Sink,
}

impl Collector<'_> {
    /// Its first page and its charter, unless a signal comes first.
    fn await_build(&mut self) -> Result<Option<(Page, Vec<u8>)>, Error> {
        let Collection { build, address, wait, probes, .. } = self.collection;
        let mut probes = probes.clone();
        let wished: Vec<&str> =
            wishes(&mut probes).iter().filter(|(_, on)| **on).map(|(name, _)| *name).collect();
        let reach = |server: &mut Server| match wished.is_empty() {
            true => server.wishes().map(|wishes| wishes.map(drop)),
            false => server.add_wishes(&wished),
        };
        if self.persist(|collector| Ok(reach(&mut collector.server)?))?.is_none() {
            return Ok(None);
        }
        let (began, wait) = (Instant::now(), wait.unwrap_or(WAIT_FOR_FIRST_NODE));
        self.server.adopt(wait.min(WAIT_FOR_FIRST_NODE) / 2);
        let first_page = self.persist(|collector| match collector.log.read(&mut collector.server)? {
            None if began.elapsed() >= wait => Err(Error::Queue(format!(
                "Redis at {address} has no build {build}, after {} s. No node has started it, or its queue \
                 is lost or has expired. Check --build, or give a longer --wait.",
                wait.as_secs_f64()
            ))),
            page => Ok(page),
        })?;
        let Some(page) = first_page else { return Ok(None) };
        self.server.adopt(Duration::from_millis(page.standing.lease_milliseconds));
        Ok(self.persist(|collector| Ok(collector.server.charter()?))?.map(|charter| (page, charter)))
    }

    fn persist<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        while self.signal.is_none() {
            if let Some(answer) = attempt(self)? {
                return Ok(Some(answer));
            }
            self.pause(PAUSE);
        }
        Ok(None)
    }

    fn follow(&mut self, mut page: Page, assembly: &mut Assembly<'_>) -> Outcome {
        loop {
            let Page { entries, is_last, standing } = page;
            if let Err(error) = entries.into_iter().try_for_each(|entry| assembly.add(entry)) {
                return Outcome::Lost(format!("cannot read what a node reported: {error}"));
            }
            self.emit(assembly);
            // With no node left, a failing hook would only fail the next one too.
            let wait = self.collection.wait.unwrap_or(Duration::from_millis(standing.lease_milliseconds));
            let is_hopeless =
                Duration::from_millis(standing.deserted_milliseconds) >= wait || assembly.is_broken();
            if is_last && (standing.is_over || (standing.nodes == 0 && is_hopeless)) {
                return Outcome::Ended(standing);
            }
            self.pause(if is_last { PAUSE } else { Duration::ZERO });
            let mut failures = 0;
            let next = self.persist(|collector| {
                // A single failure may be no more than a connection that was closed.
                if let Some(trouble) = collector.server.trouble().filter(|_| failures == 2) {
                    assembly.warn(trouble);
                    collector.emit(assembly);
                }
                failures += 1;
                Ok(collector.log.read(&mut collector.server)?)
            });
            page = match next {
                Ok(Some(page)) => page,
                Ok(None) => return Outcome::Interrupted(self.signal.unwrap_or_default()),
                Err(error) => return Outcome::Lost(error.to_string()),
            };
        }
    }

    fn emit(&mut self, assembly: &mut Assembly<'_>) {
        let events: Vec<Event> = assembly.take_events();
        let failures = events.iter().filter(|event| self.sink.record(event).is_err()).count();
        self.note_unheard(failures > 0);
    }

    fn pause(&mut self, longest: Duration) {
        let is_unheard = self.sink.tick().is_err();
        self.note_unheard(is_unheard);
        if process::wait(&mut [], self.signals.alarm(), longest) {
            self.signal = self.signal.or(self.signals.requests_to_stop().first().copied());
        }
    }

    fn note_unheard(&mut self, is_unheard: bool) {
        self.signal = self.signal.or(is_unheard.then_some(nix::libc::SIGPIPE));
    }
}

/// An id that is used again finds the old build, whose verdict says nothing of new code.
fn refuse_stale(
    collection: &Collection,
    suite: &Suite,
    charter: &Charter,
    standing: &Standing,
) -> Result<(), Error> {
    let tested = suite.coderef.as_deref().unwrap_or_default();
    let is_checkout = charter.tests.first().is_some_and(|test| collection.project.join(&test.home).exists());
    let problem = match &collection.coderef {
        Some(coderef) if coderef == tested => return Ok(()),
        Some(coderef) => format!("tests {tested}, not {coderef}"),
        None if standing.is_reused => {
            "was over when a node with other code, tests or flags came to it".to_owned()
        }
        None if is_checkout => {
            // A file that only one side has may be generated, so only one that both have counts.
            let here =
                Snapshot::take(&collection.project, &[], None).map(|code| code.sources()).unwrap_or_default();
            let is_unlike = |name: &String, content: &String| {
                charter.sources.get(name).is_some_and(|theirs| theirs != content)
            };
            match brief(
                here.iter().filter(|(name, content)| is_unlike(name, content)).map(|(name, _)| name.clone()),
            ) {
                names if names.is_empty() => return Ok(()),
                names => format!("tests other code than this checkout's, in: {names}"),
            }
        }
        None => return Ok(()),
    };
    Err(Error::Usage(format!(
        "build {} {problem}. Give --build an id that is new for each build. To see this one all the same, \
         add --suite-coderef {}.",
        collection.build,
        shlex::try_quote(tested).unwrap_or_default()
    )))
}
