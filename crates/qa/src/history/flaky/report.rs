//! `qa report`.

use crate::exit::{Failure, Outcome};

#[derive(clap::Args)]
pub(crate) struct Report {}

impl Report {
    pub(crate) fn execute(self, _folder: &std::path::Path) -> Outcome {
        Err(Failure::unable("`qa report` is not built yet"))
    }
}
