//! `--changed` and `--changed-file`: which files have changed, and so which tests to run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use qa_archive::{Archive, Problem};
use qa_coverage::{Atlas, Change, Earlier, Selection};
use qa_runner::{Changes, Config};
use serde::Serialize;

use super::Request;
use crate::exit::{self, Failure};
use crate::history::coverage::within_project;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct AffectedFlags {
    /// Run only the tests affected by what has changed since HEAD, or since --since
    #[arg(long, help_heading = "Selecting")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
    /// Run only the tests that this file affects, without asking git; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Selecting")]
    changed_file: Vec<PathBuf>,
}

impl Request {
    /// With no `--vet`, a `--since` that was typed can only mean `--changed`. One that is a setting need not.
    pub(crate) fn imply_changed(&mut self, typed: Option<&Self>) {
        let is_typed = typed.is_some_and(|typed| typed.flags.scrutiny.since().is_some());
        self.flags.affected.changed |= is_typed && !self.flags.scrutiny.vets();
    }
}

impl AffectedFlags {
    pub(super) fn apply(
        &self,
        config: &mut Config,
        archive: Option<&Path>,
        since: Option<&str>,
    ) -> Result<(), Failure> {
        let selection = if !self.changed_file.is_empty() {
            self.changed_file.iter().try_for_each(|file| check(file, config, archive))?;
            by_files(config, archive, &self.changed_file)
        } else if self.changed {
            by_git(config, archive, since.unwrap_or("HEAD"))?
        } else {
            return Ok(());
        };
        config.affected = Some(Arc::new(selection));
        Ok(())
    }
}

/// A slip in a name must not pass for a file that affects nothing.
fn check(file: &Path, config: &Config, archive: Option<&Path>) -> Result<(), Failure> {
    let path = within_project(file, &config.project);
    let problem = match config.project.join(&path) {
        found if found.is_dir() => "is a folder; name each file",
        found if found.exists() || atlas(config, archive).covering(&path, "", None).is_mapped => {
            return Ok(());
        }
        _ if !qa_coverage::parallel_tests(&config.project, &path).is_empty() => return Ok(()),
        _ => "does not exist",
    };
    Err(Failure::usage(format!("--changed-file {} {problem}", file.display())))
}

/// The files may be new or deleted.
pub(super) fn by_files(config: &Config, archive: Option<&Path>, files: &[PathBuf]) -> Selection {
    let mut paths: Vec<String> = files.iter().map(|file| within_project(file, &config.project)).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| Path::new(path).is_absolute() || !qa_coderef::is_leftover(Path::new(path), true));
    let changes: Vec<_> = paths.into_iter().map(|path| Change { path, earlier: Earlier::Unknown }).collect();
    qa_coverage::select(&config.project, &atlas(config, archive), &changes, None)
}

fn by_git(config: &Config, archive: Option<&Path>, reference: &str) -> Result<Selection, Failure> {
    let git = Changes::since(&config.project, reference).map_err(|error| {
        Failure::usage(format!("{error}\nWithout git, name the files with --changed-file."))
    })?;
    let archived =
        archive.map(|folder| within_project(folder, &config.project)).filter(|folder| !folder.is_empty());
    let files = git.files().into_iter().filter(|(path, existed)| {
        let path = Path::new(path);
        !qa_coderef::is_leftover(path, *existed)
            && !archived.as_ref().is_some_and(|folder| path.starts_with(folder))
    });
    let change = |(path, existed): (&str, bool)| {
        let earlier = match existed {
            false => Earlier::Absent,
            true if path.ends_with(".rb") => git.earlier(path).map_or(Earlier::Unknown, Earlier::Bytes),
            true => Earlier::Unknown,
        };
        Change { path: path.to_owned(), earlier }
    };
    let changes: Vec<_> = files.map(change).collect();
    Ok(qa_coverage::select(&config.project, &atlas(config, archive), &changes, Some(reference)))
}

fn atlas(config: &Config, archive: Option<&Path>) -> Atlas {
    match archive.map(|folder| Archive::open(folder)?.coverage(Some(config.framework.name()))) {
        Some(Ok(atlas)) => atlas,
        None | Some(Err(qa_archive::Error { problem: Problem::Missing, .. })) => Atlas::default(),
        Some(Err(error)) => {
            exit::tell(format_args!("warning: there is no coverage map to go by: {error}"));
            Atlas::default()
        }
    }
}
