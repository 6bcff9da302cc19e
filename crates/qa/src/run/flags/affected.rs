//! `--changed` and `--changed-file`: which files have changed, and so which tests to run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use qa_command::Failure;
use qa_runner::Config;
use qa_select::{affected_by_files, affected_since, check_changed_file};
use serde::Serialize;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct AffectedFlags {
    /// Run only the tests affected by what has changed since HEAD, or since --since
    #[arg(long, help_heading = "Selecting")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) changed: bool,
    /// Run only the tests that this file affects, without asking git; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Selecting")]
    changed_file: Vec<PathBuf>,
}

impl AffectedFlags {
    pub(crate) fn apply(
        &self,
        config: &mut Config,
        archive: Option<&Path>,
        since: Option<&str>,
    ) -> Result<(), Failure> {
        let selection = if !self.changed_file.is_empty() {
            self.changed_file.iter().try_for_each(|file| check_changed_file(file, config, archive))?;
            affected_by_files(config, archive, &self.changed_file)
        } else if self.changed {
            affected_since(config, archive, since.unwrap_or("HEAD"))?
        } else {
            return Ok(());
        };
        config.selection.affected = Some(Arc::new(selection));
        Ok(())
    }
}
