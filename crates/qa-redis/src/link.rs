//! A node's line to its build. It has a thread of its own, which renews the lease whatever the tests do.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::Duration;
use std::{io, thread};

use redis::Script;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::server::script;
use crate::{Error, Server, Standing};

static UPDATE: LazyLock<Script> = script!("update");

const BEATS_IN_A_LEASE: u32 = 5;
const LONGEST_BEAT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(100);

/// What a node has done and wants. The build takes all of it or, if the node's lease has run out, none.
#[derive(Default, Serialize)]
pub struct Update {
    /// How many leases the node knows that it has lost.
    pub epoch: u32,
    #[serde(skip)]
    pub report: Vec<u8>,
    pub failures: u64,
    /// The build is red, even with no failure.
    pub is_red: bool,
    /// A failing exit status that one of its processes chose, else 0.
    pub status: i32,
    pub settled: Vec<u32>,
    /// For each unit that is partly done, what another node would need to finish it.
    pub progress: Vec<(u32, String)>,
    /// How many units it wants, and of which round.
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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Departure {
    /// The exit status that its own suite chose.
    pub status: i32,
    /// It left work undone because its suite could not go on.
    pub is_broken: bool,
    pub code_changed: bool,
}

/// The right to run a unit.
#[derive(Deserialize)]
pub struct Ticket {
    pub number: u32,
    pub unit: String,
    /// How far an earlier holder got.
    pub progress: Option<String>,
}

pub enum Answer {
    Updated {
        is_accepted: bool,
        tickets: Vec<Ticket>,
        epoch: u32,
        standing: Standing,
    },
    /// From a heartbeat.
    Heard {
        epoch: u32,
        standing: Standing,
    },
    /// Redis is away. The update is kept.
    Delayed(String),
    /// The last answer.
    Failed(Error),
}

pub struct Link {
    updates: Sender<Update>,
    answers: Receiver<Answer>,
}

impl Link {
    pub fn open(mut server: Server, token: String, standing: &Standing) -> io::Result<Self> {
        let ((updates, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let lease = Duration::from_millis(standing.lease_milliseconds);
        server.adopt(lease);
        let line = Line { server, token, uid: standing.uid.clone(), sequence: 0, outbox };
        let beat = (lease / BEATS_IN_A_LEASE).min(LONGEST_BEAT);
        thread::Builder::new().name("queue".into()).spawn(move || line.serve(&inbox, beat))?;
        Ok(Self { updates, answers })
    }

    /// Each gets one `Answer::Updated`, unless the link fails.
    pub fn send(&self, update: Update) {
        // If the thread has ended, its last answer says why.
        let _ = self.updates.send(update);
    }

    pub fn receive(&self, longest: Duration) -> Option<Answer> {
        self.answers.recv_timeout(longest).ok()
    }
}

struct Line {
    server: Server,
    token: String,
    uid: String,
    /// Numbers the calls, so that Redis knows one that it has served, and notices any that it has forgotten.
    sequence: u64,
    outbox: Sender<Answer>,
}

#[derive(Deserialize)]
struct Reply {
    is_accepted: bool,
    epoch: u32,
    #[serde(default)]
    tickets: Vec<Ticket>,
    standing: Standing,
}

impl Line {
    fn serve(mut self, inbox: &Receiver<Update>, beat: Duration) {
        let mut postponed = None;
        loop {
            let update = match postponed.take().map_or_else(|| inbox.recv_timeout(beat), Ok) {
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
                Ok(Reply { is_accepted, epoch, tickets, standing }) if update.is_some() => {
                    Answer::Updated { is_accepted, tickets, epoch, standing }
                }
                Ok(Reply { epoch, standing, .. }) => Answer::Heard { epoch, standing },
                Err(error) => Answer::Failed(error),
            });
            if is_last {
                return;
            }
        }
    }

    /// Tries until Redis answers, has been away too long, or nobody waits for it.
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
            // A single one may be no more than a connection that was closed.
            if failures == 2 {
                let _ = self.outbox.send(Answer::Delayed(self.server.trouble().unwrap_or_default()));
            }
            thread::sleep(PAUSE);
        }
        Ok(None)
    }
}
