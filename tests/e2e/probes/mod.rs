//! Locals, flamegraphs and traces, from real runs.

mod artifacts;
mod flamegraphs;
mod locals;
mod traces;
