//! What probes saw inside the test processes.

use crate::{Status, TestId, WorkerId};

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Sampled(Sample),
    /// It comes once it has ended, so after those within it.
    Traced(Slice),
}

/// Time that was spent in one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub activity: Activity,
    pub spent: Spent,
    pub microseconds: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Boot,
    Load {
        file: String,
    },
    /// Whatever a process does outside its tests once they are loaded.
    Hooks,
    Test {
        file: String,
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Spent {
    /// The main thread was on a CPU with this stack, outermost first.
    Running(Vec<String>),
    /// The main thread waited while another ran.
    InOtherThreads,
    Waiting,
}

/// A stretch of time on one row. Two slices of a row lie apart, or one within the other.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub lane: Lane,
    /// 0 is the main thread. Other threads take the first row that is free.
    pub row: u32,
    /// Such as `test`, `sql` or `gc`.
    pub category: String,
    pub name: String,
    /// Microseconds since the suite began.
    pub start: u64,
    pub duration: u64,
    pub detail: Option<String>,
    pub test: Option<(TestId, Status)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// A process that boots the suite, numbered from 1.
    Loader(u32),
    /// A worker and its children.
    Worker(WorkerId),
}
