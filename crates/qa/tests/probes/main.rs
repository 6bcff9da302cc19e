//! Locals, flamegraphs and traces, from real runs.

mod artifacts;
mod flamegraphs;
mod locals;
#[path = "../support/mod.rs"]
mod support;
mod traces;
