//! `--failed`, `--watch` and `--keep-boot`, the flags for someone who is editing.

use qa_command::tell;
use qa_select::is_ci;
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
    /// Leave the suite's boot loaded for later runs, and start from it while nothing that it used has changed
    #[arg(long, help_heading = "Running")]
    #[serde(skip)]
    keep_boot: bool,
}

impl EditLoopFlags {
    /// Whether the run is to use the kept boot. It says why not, if the user has asked for it.
    pub(crate) fn keeps_boot(&self, is_node: bool) -> bool {
        let obstacle = if is_ci() { Some("in CI") } else { is_node.then_some("with --queue") };
        if let Some(place) = obstacle.filter(|_| self.keep_boot) {
            tell(format_args!("--keep-boot is off {place}"));
        }
        self.keep_boot && obstacle.is_none()
    }
}
