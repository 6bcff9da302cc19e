//! How a node enters a build. Whichever comes first founds it, and is like any other from then on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use redis::Script;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::server::script;
use crate::{Error, Server, Standing};

static JOIN: LazyLock<Script> = script!("join");

pub struct Application {
    /// Tells this node from every other, so that asking twice is like asking once.
    pub token: String,
    pub host: String,
    pub workers: u32,
    /// What its times count from.
    pub started: Instant,
    pub lease: Duration,
    /// A JSON object of texts. All nodes of a build have the same.
    pub terms: String,
}

pub struct Founding {
    pub charter: Vec<u8>,
    pub units: Vec<String>,
    pub rounds: Vec<Round>,
    /// After how many failures to halt.
    pub most_failures: Option<u64>,
}

/// A stretch of the units, in the order to hand them out. A round begins when the one before is over.
#[derive(Clone, Copy, Serialize)]
pub struct Round {
    pub first: usize,
    pub count: usize,
    /// How many of them, at its start, run one after another.
    pub serial: usize,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Admission {
    /// There is no such build, and this node is to found it.
    Vacant,
    /// Another node is founding it.
    Pending,
    Seated(Seat),
    /// There is nothing left to run.
    Late {
        standing: Standing,
    },
    Refused {
        terms: String,
        standing: Standing,
    },
}

#[derive(Deserialize)]
pub struct Seat {
    pub name: String,
    pub standing: Standing,
}

impl Server {
    pub fn join(
        &mut self,
        node: &Application,
        founding: Option<&Founding>,
    ) -> Result<Option<Admission>, Error> {
        let mut request = json!({
            "token": node.token, "host": node.host, "workers": node.workers, "terms": node.terms,
            "age": node.started.elapsed().as_millis() as u64, "lease": node.lease.as_millis() as u64,
        });
        let mut attachments = Vec::new();
        if let Some(Founding { charter, units, rounds, most_failures }) = founding {
            let uid = format!("{:032x}", fastrand::u128(..));
            request["founding"] =
                json!({ "uid": uid, "rounds": rounds, "most_failures": most_failures.unwrap_or(0) });
            attachments.push(charter.as_slice());
            attachments.extend(units.iter().map(String::as_bytes));
        }
        let answer: Option<String> = self.call(&JOIN, request, &attachments)?;
        answer.map(|answer| self.parse(&answer)).transpose()
    }
}
