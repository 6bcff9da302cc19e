//! `--watch`, through the built qa.

mod freshness;
mod saves;
mod watching;
