//! The commands that read and maintain the archive.

use std::path::Path;

use crate::exit::{Exit, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn execute(self, _archive: &Path) -> Outcome {
        Ok(Exit::GREEN)
    }
}
