//! The flags that put tests to a harder trial than a plain run does.

use qa_runner::Config;
use serde::Serialize;

use crate::exit::Failure;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ScrutinyFlags {}

impl ScrutinyFlags {
    pub(super) fn apply(
        &self,
        _config: &mut Config,
        _archive: Option<&std::path::Path>,
    ) -> Result<(), Failure> {
        Ok(())
    }
}
