//! Line coverage and the choice of affected tests, through the built qa.

mod changed;
mod convention;
mod kept;
mod report;
mod shop;
#[path = "../support/mod.rs"]
mod support;
