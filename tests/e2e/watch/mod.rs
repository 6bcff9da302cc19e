//! `--watch` and `--keep-boot`, through the built qa.

mod freshness;
mod kept_boot;
mod saves;
mod watching;
