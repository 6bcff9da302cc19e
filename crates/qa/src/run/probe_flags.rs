//! The flags that look inside the tests.

use qa_runner::ProbeSettings;
use serde::Serialize;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProbeFlags {}

impl ProbeFlags {
    pub(super) fn settings(&self) -> ProbeSettings {
        ProbeSettings {}
    }
}
