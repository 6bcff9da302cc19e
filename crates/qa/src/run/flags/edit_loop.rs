//! `--failed` and `--watch`, the flags for someone who is editing.

use serde::Serialize;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct EditLoopFlags {
    /// Run only what has failed, and has not passed since
    #[arg(long, help_heading = "Selecting")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) failed: bool,
    /// Stay, with the suite's boot kept loaded, and rerun what each save affects
    #[arg(long, conflicts_with = "list", help_heading = "Running")]
    #[serde(skip)]
    pub(crate) watch: bool,
}
