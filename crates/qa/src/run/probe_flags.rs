//! The flags that look inside the tests.

use clap::builder::BoolishValueParser;
use qa_runner::ProbeSettings;
use serde::Serialize;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProbeFlags {
    /// Show the local variables of each frame of a failure [default: true from Ruby 3.0]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "Reporting")]
    errors_capture_locals: Option<bool>,
}

impl ProbeFlags {
    pub(super) fn settings(&self) -> ProbeSettings {
        ProbeSettings { locals: self.errors_capture_locals }
    }
}
