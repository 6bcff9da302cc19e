//! `qa replay` and `qa flaky repro`, `diagnose` and `verify`, on real suites with planted flakes.

mod causes;
mod limits;
mod planted;
mod proof;
mod replay;
