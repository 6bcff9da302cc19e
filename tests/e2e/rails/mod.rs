//! Rails apps, Active Record and other gems, run for real.

mod app;
mod booting;
mod browser;
mod concurrent_runs;
mod configurations;
mod gems;
mod hooks;
mod parallel_tests;
mod parallelize;
mod refusals;
mod servers;
mod sqlite;
