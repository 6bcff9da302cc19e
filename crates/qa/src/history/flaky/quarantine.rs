//! `qa flaky quarantine`.

use crate::exit::{Failure, Outcome};

#[derive(clap::Args)]
pub(super) struct Quarantine {}

impl Quarantine {
    pub(super) fn execute(
        self,
        _survey: &super::Survey<'_>,
        _format: crate::history::view::Format,
    ) -> Outcome {
        Err(Failure::unable("`qa flaky quarantine` is not built yet"))
    }
}
