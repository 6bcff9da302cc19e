//! The commands that read and maintain the archive.

mod recording;

use std::path::Path;

use crate::exit::{Exit, Outcome};
pub(crate) use recording::{durations, recorder};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn execute(self, _archive: &Path) -> Outcome {
        Ok(Exit::GREEN)
    }
}
