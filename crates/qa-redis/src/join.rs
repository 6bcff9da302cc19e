//! Joins a node to a build. The first node to arrive creates the build, and is like any other node from then
//! on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use redis::Script;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::server::script;
use crate::{BuildClient, BuildStatus, Error};

static JOIN: LazyLock<Script> = script!("join");

/// A node's request to join a build.
pub struct JoinRequest {
    /// The node's unique token, which makes a repeated request the same as a single one.
    pub token: String,
    pub host: String,
    pub workers: u32,
    /// The instant from which the node's times count.
    pub started: Instant,
    pub lease: Duration,
    /// The build's settings, as a JSON object of strings. All nodes of a build must have the same.
    pub settings: String,
}

/// The contents of a build, which the node that creates it sends.
pub struct NewBuild {
    pub manifest: Vec<u8>,
    pub units: Vec<String>,
    pub rounds: Vec<Round>,
    /// The number of failures at which the build halts.
    pub max_failures: Option<u64>,
}

/// A range of the units, in the order to hand them out. A round begins when the one before is over.
#[derive(Clone, Copy, Serialize)]
pub struct Round {
    pub first: usize,
    pub count: usize,
    /// How many units at the start of the round run one after another.
    pub serial: usize,
}

/// The answer to a request to join a build.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JoinResponse {
    /// There is no such build, and this node is to create it.
    MustCreate,
    /// Another node is creating the build.
    Pending,
    /// The node has joined, under this name.
    Joined {
        name: String,
        build_status: BuildStatus,
    },
    /// There is nothing left to run.
    Late {
        build_status: BuildStatus,
    },
    Refused {
        settings: String,
        build_status: BuildStatus,
    },
}

impl BuildClient {
    pub fn join(
        &mut self,
        node: &JoinRequest,
        new_build: Option<&NewBuild>,
    ) -> Result<Option<JoinResponse>, Error> {
        let mut request = json!({
            "token": node.token, "host": node.host, "workers": node.workers, "terms": node.settings,
            "age": node.started.elapsed().as_millis() as u64, "lease": node.lease.as_millis() as u64,
        });
        let mut attachments = Vec::new();
        if let Some(NewBuild { manifest, units, rounds, max_failures }) = new_build {
            let uid = format!("{:032x}", fastrand::u128(..));
            request["founding"] =
                json!({ "uid": uid, "rounds": rounds, "most_failures": max_failures.unwrap_or(0) });
            attachments.push(manifest.as_slice());
            attachments.extend(units.iter().map(String::as_bytes));
        }
        let answer: Option<String> = self.call(&JOIN, request, &attachments)?;
        answer.map(|answer| self.parse(&answer)).transpose()
    }
}
