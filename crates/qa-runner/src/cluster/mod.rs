//! One run on many machines: the nodes that pull from a queue in Redis, and the collector of their results.

mod charter;
mod collect;
mod node;
mod parcel;
mod terms;

use std::time::Duration;

pub(crate) use self::charter::Prospect;
pub use self::collect::{Collection, collect};
pub(crate) use self::node::{Applicant, Node};
pub use self::node::{Membership, run_node};
use crate::{Error, ProbeSettings};

/// The exit status when the queue is lost.
const UNABLE: i32 = 70;
/// Between two tries to reach Redis, and two looks at a build.
const PAUSE: Duration = Duration::from_millis(100);

/// The probes that a collector can wish for, by their names in Redis.
fn wishes(probes: &mut ProbeSettings) -> [(&'static str, &mut bool); 3] {
    [("samples", &mut probes.samples), ("trace", &mut probes.trace), ("coverage", &mut probes.coverage)]
}

fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        many => format!("{many} {noun}s"),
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
