//! Locals, flamegraphs and traces, from real runs.

mod locals;
#[path = "../support/mod.rs"]
mod support;
