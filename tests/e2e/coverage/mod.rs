//! Line coverage and the choice of affected tests, through the built qa.

mod changed;
mod convention;
mod evidence;
mod many_files;
mod memoized;
mod report;
mod shop;
