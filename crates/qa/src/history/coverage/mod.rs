//! Line coverage: a run's report, and the commands that read the archived maps.

mod covers;
mod untested;

use std::path::{Component, Path, PathBuf};

pub(super) use covers::Covers;
use qa_coverage::{Map, Report};
pub(super) use untested::Untested;

use super::view::{BOLD, Column, GREEN, PLAIN, Page, RED, Span, YELLOW, count};
use crate::exit::Failure;

pub(crate) fn save(folder: &Path, map: Map, is_whole: bool) -> Result<(), Failure> {
    Ok(super::create(folder)?.save_coverage(map, is_whole)?)
}

pub(crate) fn print_report(report: &Report, is_complete: bool, to_stderr: bool) -> Result<(), Failure> {
    let rows = report.files.iter().map(|file| {
        let missed = file.missed().map(|lines| match lines.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        vec![
            vec![(PLAIN, file.path.clone())],
            vec![share(file.covered(), file.lines())],
            vec![(PLAIN, format!("{}/{}", file.covered(), file.lines()))],
            vec![(RED, missed.collect::<Vec<_>>().join(", "))],
        ]
    });
    let mut page = Page::new();
    page.line([]);
    if !report.files.is_empty() {
        let columns =
            [Column::Left("File"), Column::Right("Covered"), Column::Right("Lines"), Column::Left("Missed")];
        page.table(&columns, rows.collect(), 20);
        page.gap();
    }
    let covered = report.files.iter().map(|file| file.covered()).sum();
    let lines = report.files.iter().map(|file| file.lines()).sum();
    let caveat = if is_complete { "" } else { ", from a run that was cut short" };
    let totals =
        format!(" ({covered} of {} in {}){caveat}", count(lines, "line"), count(report.files.len(), "file"));
    page.long_line([(BOLD, "Line coverage: ".to_owned()), share(covered, lines), (PLAIN, totals)]);
    if to_stderr {
        page.print_to_stderr();
        return Ok(());
    }
    page.print()
}

/// Rounded as SimpleCov rounds it, but never up to 100.
fn share(covered: usize, lines: usize) -> Span {
    let percent = if covered == lines { 100.0 } else { (covered as f64 * 100.0 / lines as f64).min(99.99) };
    let style = match percent {
        90.0.. => GREEN,
        70.0.. => YELLOW,
        _ => RED,
    };
    (style, format!("{percent:.2}%"))
}

/// A path as the maps have it: relative to the project if it lies within, even by way of a symbolic link.
pub(crate) fn within_project(path: &Path, project: &Path) -> String {
    let mut clean = PathBuf::new();
    for component in project.join(path).components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            component => clean.push(component),
        }
    }
    let real = clean.canonicalize().ok().filter(|real| real.starts_with(project)).unwrap_or(clean);
    real.strip_prefix(project).unwrap_or(&real).to_string_lossy().into_owned()
}

fn project() -> Result<PathBuf, Failure> {
    std::env::current_dir()
        .map_err(|error| Failure::unable(format!("cannot find the working folder: {error}")))
}
