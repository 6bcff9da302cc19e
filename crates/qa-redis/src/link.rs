//! A node's connection to its build. It has a thread of its own, which renews the lease whatever the tests
//! do.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::Duration;
use std::{io, thread};

use redis::Script;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::server::script;
use crate::{BuildClient, BuildStatus, Error};

static UPDATE: LazyLock<Script> = script!("update");

const HEARTBEATS_PER_LEASE: u32 = 5;
const MAX_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(100);

/// What a node has done, and the work that it asks for. The build accepts all of an update or, if the node's
/// lease has run out, none of it.
#[derive(Default, Serialize)]
pub struct Update {
    /// How many leases the node knows that it has lost.
    pub epoch: u32,
    #[serde(skip)]
    pub report: Vec<u8>,
    pub failures: u64,
    /// The build is red, even with no failure.
    pub is_red: bool,
    /// A failing exit status that one of the node's processes chose, else 0.
    pub status: i32,
    pub settled: Vec<u32>,
    /// For each unit that is partly done, what another node would need to finish it.
    pub progress: Vec<(u32, String)>,
    /// How many units of `round` the node asks for.
    pub wanted: usize,
    pub round: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub departure: Option<Departure>,
}

impl Update {
    pub fn is_empty(&self) -> bool {
        let has_work = !self.report.is_empty() || !self.settled.is_empty() || !self.progress.is_empty();
        !has_work && !self.is_red && self.status == 0 && self.wanted == 0 && self.departure.is_none()
    }
}

/// How a node's part in the build ended.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Departure {
    /// The exit status that the node's own suite chose.
    pub status: i32,
    /// The node left work undone because its suite could not go on.
    pub is_broken: bool,
    pub code_changed: bool,
}

/// A unit that is leased to a node.
#[derive(Deserialize)]
pub struct LeasedUnit {
    pub number: u32,
    pub unit: String,
    /// How far an earlier holder of the unit got.
    pub progress: Option<String>,
}

/// A message from the connection's thread to the node.
pub enum NodeMessage {
    /// The reply to an update.
    Updated(Reply),
    /// The reply to a heartbeat.
    Heartbeat(Reply),
    /// Redis does not answer. The update is kept and sent again.
    Delayed(String),
    /// The connection has failed, and no message follows.
    Failed(Error),
}

pub struct NodeConnection {
    updates: Sender<Update>,
    answers: Receiver<NodeMessage>,
}

impl NodeConnection {
    pub fn open(mut server: BuildClient, token: String, build_status: &BuildStatus) -> io::Result<Self> {
        let ((updates, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let lease = Duration::from_millis(build_status.lease_milliseconds);
        server.set_timeouts(lease);
        let link_thread = LinkThread { server, token, uid: build_status.uid.clone(), sequence: 0, outbox };
        let heartbeat = (lease / HEARTBEATS_PER_LEASE).min(MAX_HEARTBEAT_INTERVAL);
        thread::Builder::new().name("queue".into()).spawn(move || link_thread.serve(&inbox, heartbeat))?;
        Ok(Self { updates, answers })
    }

    /// Sends `update`. Each update gets one `NodeMessage::Updated`, unless the connection fails.
    pub fn send(&self, update: Update) {
        // If the thread has ended, its last answer says why.
        let _ = self.updates.send(update);
    }

    pub fn receive(&self, longest: Duration) -> Option<NodeMessage> {
        self.answers.recv_timeout(longest).ok()
    }
}

/// The state of the thread that sends updates and heartbeats.
struct LinkThread {
    server: BuildClient,
    token: String,
    uid: String,
    /// The number of the latest call. By it Redis recognises a call that it has served, and notices any that
    /// it has forgotten.
    sequence: u64,
    outbox: Sender<NodeMessage>,
}

/// The build's answer to an update or a heartbeat.
#[derive(Deserialize)]
pub struct Reply {
    pub is_accepted: bool,
    pub epoch: u32,
    #[serde(default)]
    pub leased_units: Vec<LeasedUnit>,
    pub build_status: BuildStatus,
}

impl LinkThread {
    fn serve(mut self, inbox: &Receiver<Update>, heartbeat: Duration) {
        let mut postponed = None;
        loop {
            let update = match postponed.take().map_or_else(|| inbox.recv_timeout(heartbeat), Ok) {
                Ok(update) => Some(update),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let mut is_wanted = || match inbox.try_recv() {
                Ok(next) => postponed.replace(next).is_none(),
                Err(error) => error == TryRecvError::Empty,
            };
            let Some(reply) = self.deliver(update.as_ref(), &mut is_wanted).transpose() else { return };
            let is_last = reply.is_err() || update.as_ref().is_some_and(|update| update.departure.is_some());
            let _ = self.outbox.send(match reply {
                Ok(reply) if update.is_some() => NodeMessage::Updated(reply),
                Ok(reply) => NodeMessage::Heartbeat(reply),
                Err(error) => NodeMessage::Failed(error),
            });
            if is_last {
                return;
            }
        }
    }

    /// Sends an update or a heartbeat. It tries until Redis answers, the outage has lasted too long, or
    /// nobody waits for the reply.
    fn deliver(
        &mut self,
        update: Option<&Update>,
        is_wanted: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Reply>, Error> {
        self.sequence += 1;
        let mut request = json!({ "uid": self.uid, "token": self.token, "sequence": self.sequence });
        if let Some(update) = update {
            request["update"] = json!(update);
        }
        let report = update.map_or(&[][..], |update| &update.report);
        let mut failures = 0;
        while failures == 0 || is_wanted() {
            if let Some(reply) = self.server.call::<String>(&UPDATE, request.clone(), &[report])? {
                return self.server.parse(&reply).map(Some);
            }
            failures += 1;
            // A single failure may be no more than a connection that was closed.
            if failures == 2 {
                let _ =
                    self.outbox.send(NodeMessage::Delayed(self.server.outage_message().unwrap_or_default()));
            }
            thread::sleep(RETRY_DELAY);
        }
        Ok(None)
    }
}
