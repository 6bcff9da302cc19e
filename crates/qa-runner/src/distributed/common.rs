//! What nodes and the collector both use.

use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;

use crate::config::ProbeSettings;
use crate::error::Error;

/// The time between two tries to reach Redis, and between two reads of a build's log.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MOST_NAMED: usize = 5;

/// The probes that a collector can ask the nodes for, by their names in Redis.
pub(super) fn requestable_probes(probes: &mut ProbeSettings) -> [(&'static str, &mut bool); 3] {
    [("samples", &mut probes.samples), ("trace", &mut probes.trace), ("coverage", &mut probes.coverage)]
}

pub(super) fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        many => format!("{many} {noun}s"),
    }
}

/// Lists the first few `names` in sorted order, and counts the others.
pub(super) fn list_some(names: impl Iterator<Item = impl Display + Ord>) -> String {
    let mut names = names.sorted().dedup();
    let named = names.by_ref().take(MOST_NAMED).join(", ");
    match names.count() {
        0 => named,
        unnamed => format!("{named}, and {unnamed} more"),
    }
}

impl From<qa_redis::Error> for Error {
    fn from(error: qa_redis::Error) -> Self {
        match error {
            qa_redis::Error::Usage(message) => Self::Usage(message),
            _ => Self::Queue(error.to_string()),
        }
    }
}
