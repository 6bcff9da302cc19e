//! Reads a build's log from its start. Any number of readers may do so at once.

use std::sync::LazyLock;

use redis::Script;
use serde::Deserialize;
use serde_json::json;

use crate::server::script;
use crate::{BuildClient, BuildStatus, Departure, Error, LeasedUnit};

static READ: LazyLock<Script> = script!("read");

const ENTRIES_PER_PAGE: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LogEntry {
    /// A node joined. `offset` is the milliseconds from the start of the node that created the build to this
    /// node's start.
    Joined {
        node: u32,
        name: String,
        workers: u32,
        offset: i64,
    },
    Reported {
        node: u32,
        #[serde(skip)]
        report: Vec<u8>,
    },
    /// A node's lease ran out while it held `units` units.
    Evicted {
        node: u32,
        units: u32,
    },
    Returned {
        node: u32,
    },
    Left {
        node: u32,
        units: u32,
        departure: Departure,
    },
    /// A unit is given up, because too many nodes were lost while they held it.
    #[serde(rename = "condemned")]
    Abandoned {
        round: u32,
        #[serde(rename = "ticket")]
        leased: LeasedUnit,
    },
    Refused {
        host: String,
        differences: String,
    },
}

pub struct LogPage {
    pub entries: Vec<LogEntry>,
    /// No entry follows these yet, so the status is what the entries so far add up to.
    pub is_last: bool,
    pub build_status: BuildStatus,
}

#[derive(Default)]
pub struct LogReader {
    uid: Option<String>,
    /// The id of the last entry that was read.
    cursor: Option<String>,
}

type RawPage = Option<(String, Vec<(String, (String, String, String, Vec<u8>))>)>;

impl LogReader {
    /// Reads the next page. Returns `None` while Redis does not answer, or the build has not been created.
    /// Reading also ends the leases that have run out, which no node may be left to do.
    pub fn read(&mut self, server: &mut BuildClient) -> Result<Option<LogPage>, Error> {
        let mut request = json!({ "count": ENTRIES_PER_PAGE });
        if let (Some(uid), Some(cursor)) = (&self.uid, &self.cursor) {
            (request["uid"], request["cursor"]) = (json!(uid), json!(cursor));
        }
        let Some((head, raw)) = server.call::<RawPage>(&READ, request, &[])?.flatten() else {
            return Ok(None);
        };
        let build_status: BuildStatus = server.parse(&head)?;
        self.uid = Some(build_status.uid.clone());
        let mut page = LogPage { entries: Vec::new(), is_last: raw.len() < ENTRIES_PER_PAGE, build_status };
        for (id, (_, entry, _, attachment)) in raw {
            page.entries.push(match server.parse(&entry)? {
                LogEntry::Reported { node, .. } => LogEntry::Reported { node, report: attachment },
                entry => entry,
            });
            self.cursor = Some(id);
        }
        Ok(Some(page))
    }
}
