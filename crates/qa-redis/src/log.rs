//! Reads what has happened in a build, from its start. Any number of readers may.

use std::sync::LazyLock;

use redis::Script;
use serde::Deserialize;
use serde_json::json;

use crate::server::script;
use crate::{Departure, Error, Server, Standing, Ticket};

static READ: LazyLock<Script> = script!("read");

const ENTRIES_IN_A_PAGE: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    /// `offset` is the milliseconds from the founder's start to this node's.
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
    /// Its lease ran out while it held so many units.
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
    /// One node too many was lost while it held this unit.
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
    /// Nothing follows these entries yet, so `standing` is what they add up to.
    pub is_last: bool,
    pub standing: Standing,
}

#[derive(Default)]
pub struct Log {
    uid: Option<String>,
    /// The last entry that was read.
    cursor: Option<String>,
}

type Raw = Option<(String, Vec<(String, (String, String, String, Vec<u8>))>)>;

impl Log {
    /// `None` while Redis is away, or the build has not been founded. Reading also ends the leases that have
    /// run out, which nobody else may be left to do.
    pub fn read(&mut self, server: &mut Server) -> Result<Option<Page>, Error> {
        let mut request = json!({ "count": ENTRIES_IN_A_PAGE });
        if let (Some(uid), Some(cursor)) = (&self.uid, &self.cursor) {
            (request["uid"], request["cursor"]) = (json!(uid), json!(cursor));
        }
        let Some((head, raw)) = server.call::<Raw>(&READ, request, &[])?.flatten() else { return Ok(None) };
        let standing: Standing = server.parse(&head)?;
        self.uid = Some(standing.uid.clone());
        let mut page = Page { entries: Vec::new(), is_last: raw.len() < ENTRIES_IN_A_PAGE, standing };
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
