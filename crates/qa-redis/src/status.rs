//! The status of a build, which comes with every reply.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct BuildStatus {
    /// The unique id that tells this build from an earlier or later one of the same `BuildId`.
    pub uid: String,
    pub lease_milliseconds: u64,
    /// The round that is under way, from 0.
    pub round: u32,
    /// Every unit of every round is finished.
    pub is_done: bool,
    /// The build has reached its limit of failures.
    pub is_halted: bool,
    /// The build is done or halted, and its nodes have gone. Nothing changes it any more.
    pub is_over: bool,
    pub is_red: bool,
    /// A node was refused after the build was over, so the id probably stands for another build.
    pub is_reused: bool,
    /// The first failing exit status that a node's own suite chose, else 0.
    pub status: i32,
    /// The number of nodes that hold a lease.
    pub nodes: u32,
    /// For how long no node has held a lease.
    #[serde(rename = "deserted_milliseconds")]
    pub milliseconds_without_nodes: u64,
}
