//! Reads a build's log from its start. Any number of readers may do so at once.

use std::sync::LazyLock;

use redis::Script;
use serde::Deserialize;
use serde_json::json;

use crate::server::script;
use crate::{Departure, Error, Server, Standing, Ticket};

static READ: LazyLock<Script> = script!("read");

const ENTRIES_PER_PAGE: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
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
    Condemned {
        round: u32,
        ticket: Ticket,
    },
    Refused {
        host: String,
        differences: String,
    },
}

pub struct Page {
    pub entries: Vec<Entry>,
    /// No entry follows these yet, so the status is what the entries so far add up to.
    pub is_last: bool,
    pub standing: Standing,
}

#[derive(Default)]
pub struct Log {
    uid: Option<String>,
    /// The id of the last entry that was read.
    cursor: Option<String>,
}

type RawPage = Option<(String, Vec<(String, (String, String, String, Vec<u8>))>)>;

impl Log {
    /// Reads the next page. Returns `None` while Redis does not answer, or the build has not been created.
    /// Reading also ends the leases that have run out, which no node may be left to do.
    pub fn read(&mut self, server: &mut Server) -> Result<Option<Page>, Error> {
        let mut request = json!({ "count": ENTRIES_PER_PAGE });
        if let (Some(uid), Some(cursor)) = (&self.uid, &self.cursor) {
            (request["uid"], request["cursor"]) = (json!(uid), json!(cursor));
        }
        let Some((head, raw)) = server.call::<RawPage>(&READ, request, &[])?.flatten() else {
            return Ok(None);
        };
        let standing: Standing = server.parse(&head)?;
        self.uid = Some(standing.uid.clone());
        let mut page = Page { entries: Vec::new(), is_last: raw.len() < ENTRIES_PER_PAGE, standing };
        for (id, (_, entry, _, attachment)) in raw {
            page.entries.push(match server.parse(&entry)? {
                Entry::Reported { node, .. } => Entry::Reported { node, report: attachment },
                entry => entry,
            });
            self.cursor = Some(id);
        }
        Ok(Some(page))
    }
}
