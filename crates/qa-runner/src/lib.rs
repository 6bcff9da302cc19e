//! Finds, plans and dispatches tests, and supervises the processes that run them.
//!
//! One thread waits on every pipe with `poll`, so messages and output are taken in a known order, and
//! nothing is shared. `docs/architecture.md` has the whole picture.

mod affected;
mod boot;
mod catalog;
mod changes;
mod cluster;
mod conclude;
mod conditions;
mod config;
mod discovery;
mod dispatch;
mod error;
mod extent;
mod failed;
mod failure;
mod lab;
mod ledger;
mod listing;
mod load_errors;
mod mode;
mod numbering;
mod plan;
mod probes;
mod process;
mod protocol;
mod quarantine;
mod queue;
mod rerun;
mod run;
mod schedule;
mod script;
mod session;
mod shard;
mod sources;
mod standby;
mod survey;
mod urgency;
mod vetting;
mod warmup;

pub use changes::Changes;
pub use cluster::{Collection, Membership, collect, run_node};
pub use conditions::Conditions;
pub use config::{Config, Framework, Preload, Squash};
pub use discovery::detect_framework;
pub use error::Error;
pub use failed::Failed;
pub use lab::{Lab, Sighting};
pub use listing::{Listed, list};
pub use probes::{ProbeSettings, Watch, WatchedParameter};
pub use quarantine::Quarantined;
pub use run::run;
pub use script::Trial;
pub use shard::Shard;
pub use standby::{Journal, Standby};
pub use urgency::Urgency;
pub use vetting::Vet;
