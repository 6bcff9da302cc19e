//! From the flags of a node to its seat in the build, or its refusal.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use qa_coderef::Snapshot;
use qa_redis::{Address, Admission, Application, BuildId, Link, Server, Standing};
use qa_tapj::{Event, Note, NoteKind, Sink, Suite, TestKey};
use serde_json::{Map, Value};

use super::exchange::Exchange;
use super::holdings::Holdings;
use super::{Node, SharedQueue};
use crate::cluster::charter::{Charter, Prospect, Sources};
use crate::cluster::terms::Terms;
use crate::cluster::{PAUSE, wishes};
use crate::queue::Queue;
use crate::session::Session;
use crate::{Config, Error, run};

pub(super) type Scrub = Box<dyn Fn(&mut Event)>;

/// Which build to take part in, and what to record of it if this node is the first.
pub struct Membership {
    pub address: Address,
    pub build: BuildId,
    pub lease: Duration,
    pub label: Option<String>,
    /// The user's name for the code, which is then trusted.
    pub coderef: Option<String>,
    pub settings: Map<String, Value>,
    /// The files that this run writes, which are no part of the code.
    pub outputs: Vec<PathBuf>,
    /// Hides credentials in an event before it leaves this machine.
    pub scrub: Scrub,
}

/// Runs this machine's share of a build, and returns the exit status of the build as far as it can know it.
pub fn run_node(config: &Config, membership: Membership, sink: &mut dyn Sink) -> Result<u8, Error> {
    let mut server = Server::new(membership.address.clone(), membership.build.clone());
    // Before the boot, which takes long, and which sets the probes up.
    let wished = loop {
        match server.wishes()? {
            Some(wished) => break wished,
            None => thread::sleep(PAUSE),
        }
    };
    server.adopt(membership.lease);
    let mut config = Config { terminal: false, ..config.clone() };
    for (name, is_on) in wishes(&mut config.probes) {
        *is_on |= wished.iter().any(|wish| wish == name);
    }
    let take = || Snapshot::take(&config.project, &membership.outputs, None);
    let snapshot = membership.coderef.is_none().then(take).transpose().map_err(|error| {
        Error::Usage(format!("cannot tell whether this node has the same code as the others: {error}"))
    })?;
    run::conduct(&config, Some(Applicant { membership, server, snapshot }), sink)
}

pub(crate) struct Applicant {
    membership: Membership,
    server: Server,
    snapshot: Option<Snapshot>,
}

impl Applicant {
    /// The build's id draws its seed, since the nodes boot before they meet.
    pub(crate) fn seed(&self) -> u64 {
        let digest = TestKey::derive::<&str>("", &[], self.membership.build.as_str(), 0);
        u64::from_str_radix(&digest.as_str()[..4], 16).unwrap_or_default()
    }

    /// Puts the build's queue in place of the work's own. There is no node if the user would not wait.
    pub(crate) fn join(
        mut self,
        mut prospect: Prospect<'_>,
        session: &mut Session<'_>,
    ) -> Result<Option<Node>, Error> {
        let host = prospect.suite.host.take().unwrap_or_default();
        self.describe(&mut prospect.suite);
        let charter = Charter::draw_up(&prospect, self.sources(), session);
        let terms = Terms::of(&charter, &prospect, session.config);
        let age =
            Duration::from_secs_f64(session.ledger.seconds_at(crate::process::monotonic_microseconds()));
        let application = Application {
            token: format!("{:016x}", fastrand::u64(..)),
            host,
            workers: prospect.work.mode.jobs,
            started: Instant::now() - age,
            lease: self.membership.lease,
            terms: terms.text(),
        };
        let mut founding = None;
        let (name, standing) = loop {
            if session.interruption.is_some() {
                return Ok(None);
            }
            match self.server.join(&application, founding.as_ref())? {
                Some(Admission::Vacant) => founding = Some(charter.found(&prospect, session)),
                Some(Admission::Pending) | None => session.wait(&mut []),
                Some(Admission::Seated(seat)) => break (Some(seat.name), seat.standing),
                Some(Admission::Late { standing }) => break (None, standing),
                Some(Admission::Refused { terms: theirs, standing }) => {
                    return Err(self.refusal(&terms, &charter, &Terms::read(&theirs), &standing, &prospect));
                }
            }
        };
        let Self { membership: Membership { build, scrub, .. }, server, snapshot } = self;
        let link = name.is_some().then(|| Link::open(server, application.token, &standing));
        let link = link.transpose().map_err(Error::system("start a thread"))?;
        let (kind, text) = match &name {
            Some(name) => (NoteKind::Info, format!("this is {name} of build {build}")),
            None => (
                NoteKind::Warning,
                format!(
                    "build {build} had ended when this node came, so it runs no test and repeats that \
                     verdict. To run the tests again, give --build a new id."
                ),
            ),
        };
        session.ledger.release(&Event::Noted(Note { kind, text }));
        session.ledger.withheld = Some(Vec::new());

        let holdings = Holdings::new(&prospect, session);
        let exchange = Exchange::new(link, standing, holdings, snapshot, scrub, session.config);
        let node = Node(Rc::new(RefCell::new(exchange)));
        let rounds = if name.is_some() { prospect.work.rounds.len() as u32 } else { 0 };
        let shared = node.clone();
        let queue = move |round| -> Box<dyn Queue> { Box::new(SharedQueue { node: shared.clone(), round }) };
        prospect.work.rounds = Box::new((0..rounds).map(queue));
        Ok(Some(node))
    }

    /// Turns the description of this node's run into that of the build.
    fn describe(&self, suite: &mut Suite) {
        let Membership { label, coderef, settings, .. } = &self.membership;
        suite.label.clone_from(label);
        suite.coderef = self.snapshot.as_ref().map(|code| code.coderef().to_owned()).or(coderef.clone());
        suite.settings = settings.clone().into_iter().chain(std::mem::take(&mut suite.settings)).collect();
        suite.settings.shift_remove("framework-junit");
        suite.jobs = None;
    }

    fn sources(&self) -> Sources {
        let given = self.membership.coderef.iter().map(|name| ("--suite-coderef".to_owned(), name.clone()));
        self.snapshot.iter().flat_map(Snapshot::sources).chain(given).collect()
    }

    fn refusal(
        &mut self,
        terms: &Terms,
        charter: &Charter,
        theirs: &Terms,
        standing: &Standing,
        prospect: &Prospect<'_>,
    ) -> Error {
        // Without it the differences are only named.
        let founders = self.server.charter().ok().flatten().and_then(|bytes| Charter::read(&bytes).ok());
        let mut lines = terms.differences(charter, theirs, founders.as_ref());
        let raised = prospect.boot.failures.iter().find_map(|load| load.failure.first());
        lines.extend(raised.map(|raised| format!("while it loaded: {}: {}", raised.class, raised.message)));
        let advice = match standing.is_over {
            true => "That build is over. Give --build an id that is new for each build.",
            false => {
                "All nodes need the same checkout, tests and flags. If they differ only in generated files, \
                 --suite-coderef names the code instead."
            }
        };
        Error::Usage(format!(
            "build {} refused this node:\n  {}\n{advice}",
            self.membership.build,
            lines.join("\n  ")
        ))
    }
}
