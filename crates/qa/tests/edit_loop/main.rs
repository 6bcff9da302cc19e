//! The order of a run, `--failed`, failures by cause and `--watch`, through the built qa.

mod causes;
mod failed;
mod freshness;
mod order;
mod saves;
#[path = "../support/mod.rs"]
mod support;
mod watching;
