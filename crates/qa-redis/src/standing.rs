//! How a build stands, which every answer tells.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Standing {
    /// Tells this build from an earlier or later one of the same id.
    pub uid: String,
    pub lease_milliseconds: u64,
    /// The round that is under way, from 0.
    pub round: u32,
    /// Every unit of every round is settled.
    pub is_done: bool,
    /// It has as many failures as it was to stop at.
    pub is_halted: bool,
    /// It is done or halted, and its nodes have gone. Nothing changes it any more.
    pub is_over: bool,
    pub is_red: bool,
    /// A node was refused when it was over, so its id probably stands for another build now.
    pub is_reused: bool,
    /// The first failing exit status that a node's own suite chose, else 0.
    pub status: i32,
    /// The nodes whose lease runs.
    pub nodes: u32,
    /// For how long there has been none.
    pub deserted_milliseconds: u64,
}
