//! `qa replay` and `qa flaky repro`, `diagnose` and `verify`, on real suites with planted flakes.

#[path = "../support/mod.rs"]
mod support;

mod causes;
mod limits;
mod planted;
mod proof;
mod replay;
