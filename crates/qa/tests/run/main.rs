//! `qa rspec`, `qa minitest` and `qa test-unit`, driven as a user would.

#[path = "../support/mod.rs"]
mod support;

mod rubies;
