//! `qa rspec`, `qa minitest` and `qa test-unit`, driven as a user would.

mod bundler;
mod capture;
mod causes;
mod compile_cache;
mod coverage;
mod demo;
mod discovery;
mod end_hooks;
mod failed;
mod messages;
mod names;
mod order;
mod plugins;
mod protocol;
mod random_streams;
mod repetition;
mod rerun;
mod rspec;
mod rubies;
mod samples;
mod settings;
mod signals;
mod terminal;
mod threads;
mod warmup;
mod workers;
