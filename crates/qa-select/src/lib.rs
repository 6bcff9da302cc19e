//! Works out, before a run, which tests it takes and which go first: from git, the archive, and the
//! variables and timings of a CI system.

mod affected;
mod ci_shard;
mod failed;
mod priority;
mod timings;
mod vet;

pub use affected::{affected_by_files, affected_since, check_changed_file};
pub use ci_shard::{MAX_SHARDS, detect_shard};
pub use failed::select_failures;
pub use priority::{is_ci, priority};
pub use timings::read_timings;
pub use vet::{vet_by_archive, vet_since};
