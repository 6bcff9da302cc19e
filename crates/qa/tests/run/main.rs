//! `qa rspec`, `qa minitest` and `qa test-unit`, driven as a user would.

#[path = "../support/mod.rs"]
mod support;

mod bundler;
mod capture;
mod compile_cache;
mod coverage;
mod demo;
mod discovery;
mod messages;
mod names;
mod repetition;
mod rspec;
mod rubies;
mod samples;
mod settings;
mod signals;
mod terminal;
mod warmup;
mod workers;
