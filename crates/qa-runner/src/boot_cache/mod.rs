//! Keeps boots from one run to the next, for `--watch` and `--keep-boot`.
//!
//! A loader stops before each file of the project, and leaves a checkpoint, which is a copy of itself, at a
//! few of those stops. A run goes on from the furthest checkpoint that has loaded and read nothing that has
//! changed since. Nothing is ever reloaded, or loaded out of its order, so a run means what it would after a
//! cold start.
//!
//! Under `--keep-boot` the checkpoints are resident: they outlive qa, and the next qa finds them in a folder.

mod cache;
mod checkpoint;
mod driver;
mod header;
mod inputs;
mod kept_boot;
mod origin;
mod position;
mod resident;

pub use cache::{AccessLog, BootCache, FileAccesses};
pub use kept_boot::{KeptBoot, KeptCheckpoint};
pub use resident::run_from_kept_boot;
