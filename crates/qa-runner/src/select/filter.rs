//! Finds the listed tests that the targets and `--filter` name.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use regex::Regex;

use super::discovery::last_lines;
use super::targets::{Target, Targets};
use crate::catalog::{Catalog, CatalogEntry, Sources};
use crate::config::Config;
use crate::error::Error;

/// The indexes of the selected tests, in the catalog's order. A file that did not load has none.
pub(super) fn matching_tests(
    catalog: &Catalog,
    targets: &Targets,
    unloaded: &HashSet<&str>,
    config: &Config,
    sources: &mut Sources,
) -> Result<Vec<usize>, Error> {
    let narrows = !config.settings.framework.facts().resolves_targets
        && targets.targets.iter().any(|target| !matches!(target, Target::Path(_)));
    let named = narrows
        .then(|| named_tests(catalog, &targets.targets, !unloaded.is_empty(), &config.project, sources))
        .transpose()?;
    let filter = config.selection.filter.as_deref().map(Filter::new);
    let selected = (0..catalog.len()).filter(|test| {
        let entry = catalog.get(*test);
        entry.is_wanted()
            && !unloaded.contains(entry.group.test_file.as_str())
            && named.as_ref().is_none_or(|named| named.contains(test))
            && filter.as_ref().is_none_or(|filter| filter.matches(entry))
    });
    Ok(selected.collect())
}

/// The tests that `targets` name. A target that names no test is an error, so that a typo cannot pass for
/// green, unless a load error may explain it.
fn named_tests(
    catalog: &Catalog,
    targets: &[Target],
    lenient: bool,
    project: &Path,
    sources: &mut Sources,
) -> Result<HashSet<usize>, Error> {
    let mut by_id: HashMap<String, Vec<usize>> = HashMap::new();
    (0..catalog.len()).for_each(|test| by_id.entry(catalog.get(test).id()).or_default().push(test));
    let under = |path: &str, test: usize| {
        let group = catalog.get(test).group;
        path == "."
            || Path::new(&group.test_file).starts_with(path)
            || Path::new(&group.file).starts_with(path)
    };
    let mut named = HashSet::new();
    let mut add = |tests: Vec<usize>, target: String| {
        if tests.is_empty() && !lenient {
            return Err(Error::Usage(format!(
                "there is no test {target}. `--list` prints the ids of all tests."
            )));
        }
        named.extend(tests);
        Ok(())
    };
    let mut whole = Vec::new();
    for target in targets {
        match target {
            Target::Path(path) => whole.extend((0..catalog.len()).filter(|test| under(path, *test))),
            Target::Lines { file, lines } => {
                for line in lines {
                    add(at_line(catalog, file, *line, sources), format!("at {file}:{line}"))?;
                }
            }
            Target::Range { file, lines } => {
                let place = format!("at {file}:{}-{}", lines.start(), lines.end());
                add(in_range(catalog, file, lines, project), place)?;
            }
            Target::Named { file, id } => {
                let tests = by_id.get(id).into_iter().flatten().copied();
                add(
                    tests.filter(|test| file.as_ref().is_none_or(|file| under(file, *test))).collect(),
                    id.clone(),
                )?;
            }
            Target::Scoped { .. } => {}
        }
    }
    named.extend(whole);
    Ok(named)
}

/// The tests that have any of their lines in the range, as Rails chooses them.
fn in_range(catalog: &Catalog, file: &str, lines: &RangeInclusive<u32>, project: &Path) -> Vec<usize> {
    let last_lines = last_lines(file, project);
    let overlaps = |entry: CatalogEntry<'_>| {
        let last = last_lines.get(&entry.line()).copied().unwrap_or(entry.line());
        entry.group.file == file && entry.line().max(*lines.start()) <= last.min(*lines.end())
    };
    (0..catalog.len()).filter(|test| overlaps(catalog.get(*test))).collect()
}

/// The tests in the class or group that opens on the line, or else the test that the line lies in or after.
fn at_line(catalog: &Catalog, file: &str, line: u32, sources: &mut Sources) -> Vec<usize> {
    let in_file: Vec<usize> =
        (0..catalog.len()).filter(|test| catalog.get(*test).group.file == file).collect();
    let within = |first: u32, last: u32| -> Vec<usize> {
        in_file.iter().copied().filter(|test| (first..=last).contains(&catalog.get(*test).line())).collect()
    };
    let block = sources.block(file, line).len() as u32;
    if block == 0 {
        return Vec::new();
    }
    let is_blank = sources.line(file, line).is_none_or(str::is_empty);
    let enclosed = if is_blank { Vec::new() } else { within(line, line + block - 1) };
    let preceding =
        in_file.iter().map(|test| catalog.get(*test).line()).filter(|start| (1..line).contains(start)).max();
    match preceding {
        Some(start) if enclosed.is_empty() => within(start, start),
        _ => enclosed,
    }
}

/// Matches a test's name or id as plain text, or as a regular expression if it is one.
struct Filter {
    text: String,
    pattern: Option<Regex>,
}

impl Filter {
    fn new(text: &str) -> Self {
        let slashed = |suffix| text.strip_prefix('/').and_then(|text| text.strip_suffix(suffix));
        let pattern = slashed("/i").map(|pattern| format!("(?i){pattern}"));
        let pattern = pattern.as_deref().or(slashed("/")).unwrap_or(text);
        Self { text: text.to_owned(), pattern: Regex::new(pattern).ok() }
    }

    fn matches(&self, entry: CatalogEntry<'_>) -> bool {
        [entry.name(), entry.id(), entry.label().to_owned()].iter().any(|name| {
            name.contains(&self.text) || self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
        })
    }
}
