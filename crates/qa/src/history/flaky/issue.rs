//! `qa flaky issue`.

use crate::exit::{Failure, Outcome};

#[derive(clap::Args)]
pub(super) struct Issue {}

impl Issue {
    pub(super) fn execute(
        self,
        _survey: &super::Survey<'_>,
        _format: crate::history::view::Format,
    ) -> Outcome {
        Err(Failure::unable("`qa flaky issue` is not built yet"))
    }
}
