//! What nodes and the collector both use.

use std::time::Duration;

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
pub(super) fn list_some(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<String> = names.collect();
    names.sort_unstable();
    names.dedup();
    let unnamed = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    names.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
    names.join(", ")
}

impl From<qa_redis::Error> for Error {
    fn from(error: qa_redis::Error) -> Self {
        match error {
            qa_redis::Error::Usage(message) => Self::Usage(message),
            _ => Self::Queue(error.to_string()),
        }
    }
}
