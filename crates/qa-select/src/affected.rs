//! The tests that changed files affect, by git and the coverage map.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use qa_archive::{Archive, Problem};
use qa_coderef::Changes;
use qa_command::{Failure, tell, within_project};
use qa_coverage::{AffectedTests, Baseline, Change, CoverageIndex, PreviousContent};
use qa_runner::Config;

const WITHOUT_GIT: &str = "Without git, name the files with --changed-file.";

/// Checks a `--changed-file` path, so that a misspelt name does not pass for a file that affects nothing.
pub fn check_changed_file(file: &Path, config: &Config, archive: Option<&Path>) -> Result<(), Failure> {
    let path = within_project(file, &config.project);
    let problem = match config.project.join(&path) {
        found if found.is_dir() => "is a folder; name each file",
        found if found.exists() || coverage_maps(config, archive).covering(&path, "", None).is_mapped => {
            return Ok(());
        }
        _ if !qa_coverage::parallel_tests(&config.project, &path).is_empty() => return Ok(()),
        _ => "does not exist",
    };
    Err(Failure::usage(format!("--changed-file {} {problem}", file.display())))
}

/// Selects the tests that these files affect. The files may be new or deleted.
pub fn affected_by_files(config: &Config, archive: Option<&Path>, files: &[PathBuf]) -> AffectedTests {
    let mut paths: Vec<String> = files.iter().map(|file| within_project(file, &config.project)).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| Path::new(path).is_absolute() || !qa_coderef::is_leftover(Path::new(path), true));
    let changes: Vec<_> =
        paths.into_iter().map(|path| Change { path, earlier: PreviousContent::Unknown }).collect();
    qa_coverage::select(&config.project, &coverage_maps(config, archive), &changes, None)
}

/// Selects the tests that the changes since a git reference affect.
pub fn affected_since(
    config: &Config,
    archive: Option<&Path>,
    reference: &str,
) -> Result<AffectedTests, Failure> {
    let git = Changes::since(&config.project, reference)
        .map_err(|error| Failure::usage(format!("{error}\n{WITHOUT_GIT}")))?;
    let archived =
        archive.map(|folder| within_project(folder, &config.project)).filter(|folder| !folder.is_empty());
    let files = git.files().into_iter().filter(|(path, existed)| {
        let path = Path::new(path);
        !qa_coderef::is_leftover(path, *existed)
            && !archived.as_ref().is_some_and(|folder| path.starts_with(folder))
    });
    let change = |(path, existed): (&str, bool)| {
        let earlier = match existed {
            false => PreviousContent::Absent,
            true if path.ends_with(".rb") => {
                git.earlier(path).map_or(PreviousContent::Unknown, PreviousContent::Bytes)
            }
            true => PreviousContent::Unknown,
        };
        Change { path: path.to_owned(), earlier }
    };
    let outside =
        git.files_outside().into_iter().map(|path| Change { path, earlier: PreviousContent::Unknown });
    let outside = outside.filter(|change| {
        !archived.as_ref().is_some_and(|folder| Path::new(&change.path).starts_with(folder))
    });
    let changes: Vec<_> = files.map(change).chain(outside).collect();

    let mut compared =
        git.compared_files().map_err(|error| Failure::usage(format!("{error}\n{WITHOUT_GIT}")))?;
    compared.retain(|file| !qa_coderef::is_leftover(file, true));
    compared.extend(changes.iter().map(|change| PathBuf::from(&change.path)));
    let watched: HashSet<&Path> = compared.iter().flat_map(|file| file.ancestors()).collect();
    let is_watched = |path: &str| watched.contains(Path::new(path));
    let baseline = Baseline { reference, is_watched: &is_watched };
    Ok(qa_coverage::select(&config.project, &coverage_maps(config, archive), &changes, Some(baseline)))
}

fn coverage_maps(config: &Config, archive: Option<&Path>) -> CoverageIndex {
    match archive.map(|folder| Archive::open(folder)?.coverage(Some(config.settings.framework.name()))) {
        Some(Ok(coverage_maps)) => coverage_maps,
        None | Some(Err(qa_archive::Error { problem: Problem::Missing, .. })) => CoverageIndex::default(),
        Some(Err(error)) => {
            tell(format_args!("warning: there is no coverage map to go by: {error}"));
            CoverageIndex::default()
        }
    }
}
