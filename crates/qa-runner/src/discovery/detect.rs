//! Works out a project's test framework, when the command line names none.

use std::fs;
use std::path::Path;

use super::files::{DEFAULT_FOLDER, relative, walk};
use crate::{Error, Framework};

const SIGNS: [(Framework, &[&str]); 3] = [
    (Framework::RSpec, &["RSpec.", "require \"rspec", "require 'rspec"]),
    (
        Framework::Minitest,
        &["Minitest::", "MiniTest::", "minitest/", "rails/test_help", "ActiveSupport::TestCase"],
    ),
    (
        Framework::TestUnit,
        &["Test::Unit::TestCase", "test/unit\"", "test/unit'", "\"test-unit\"", "'test-unit'"],
    ),
];

/// Targets that all lie in `spec/`, or all in `test/`, settle it for a project that has both.
pub fn detect_framework(project: &Path, targets: &[String]) -> Result<Framework, Error> {
    let all_in = |folder: &str| {
        !targets.is_empty()
            && targets.iter().all(|word| Path::new(&relative(Path::new(word), project)).starts_with(folder))
    };
    let mut found = Vec::new();
    if !all_in(DEFAULT_FOLDER) && uses_rspec(project) {
        found.push(Framework::RSpec);
    }
    if !all_in("spec") || found.is_empty() {
        found.extend(
            signs_in(DEFAULT_FOLDER, project).into_iter().filter(|framework| *framework != Framework::RSpec),
        );
    }
    let commands = |frameworks: &[Framework]| {
        frameworks
            .iter()
            .map(|framework| format!("`qa {}`", framework.name()))
            .collect::<Vec<_>>()
            .join(" or ")
    };
    match found[..] {
        [framework] => Ok(framework),
        [] => Err(Error::Usage(format!(
            "found no tests under spec/ or test/ in {}. Run qa in the project's folder, or try {} with the tests' path.",
            project.display(),
            commands(&SIGNS.map(|(framework, _)| framework))
        ))),
        _ => Err(Error::Usage(format!(
            "this project has tests for several frameworks. Try {}.",
            commands(&found)
        ))),
    }
}

fn uses_rspec(project: &Path) -> bool {
    let has_specs = || walk("spec", usize::MAX, project).any(|path| path.ends_with("_spec.rb"));
    // Minitest has specs too.
    project.join(".rspec").is_file() || (has_specs() && signs_in("spec", project) != [Framework::Minitest])
}

fn signs_in(folder: &str, project: &Path) -> Vec<Framework> {
    let mut seen = [false; SIGNS.len()];
    for path in walk(folder, usize::MAX, project).filter(|path| path.ends_with(".rb")) {
        let bytes = fs::read(project.join(path)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        for (seen, (_, signs)) in seen.iter_mut().zip(SIGNS) {
            *seen = *seen || signs.iter().any(|sign| text.contains(sign));
        }
    }
    SIGNS.iter().zip(seen).filter(|(_, seen)| *seen).map(|((framework, _), _)| *framework).collect()
}
