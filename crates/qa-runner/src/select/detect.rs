//! Works out a project's test framework, when the command line names none.

use std::fs;
use std::path::Path;

use qa_suite::Framework;
use qa_suite::layout::SPEC_FOLDER;

use super::files::{relative, walk};
use crate::error::Error;

/// Detects the project's framework. If the project has both `spec/` and `test/`, targets that all lie in one
/// of them decide.
pub fn detect_framework(project: &Path, targets: &[String]) -> Result<Framework, Error> {
    let all_in = |folder: &str| {
        !targets.is_empty()
            && targets.iter().all(|word| Path::new(&relative(Path::new(word), project)).starts_with(folder))
    };
    let [spec, test] = [Framework::RSpec, Framework::Minitest].map(|framework| framework.facts().folder);
    let mut found = Vec::new();
    if !all_in(test) && uses_rspec(spec, project) {
        found.push(Framework::RSpec);
    }
    if all_in(spec) && has_minitest_specs(project) {
        found.push(Framework::Minitest);
    } else if !all_in(spec) || found.is_empty() {
        found
            .extend(signs_in(test, project).into_iter().filter(|framework| framework.facts().folder == test));
    }
    if found.is_empty() && has_minitest_specs(project) {
        found.push(Framework::Minitest);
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
            commands(&Framework::ALL)
        ))),
        _ => Err(Error::Usage(format!(
            "this project has tests for several frameworks. Try {}.",
            commands(&found)
        ))),
    }
}

fn uses_rspec(folder: &str, project: &Path) -> bool {
    let has_specs = || walk(folder, usize::MAX, project).any(|path| path.ends_with("_spec.rb"));
    // Minitest has specs too.
    project.join(".rspec").is_file() || (has_specs() && signs_in(folder, project) != [Framework::Minitest])
}

/// Whether the files under `spec/` are Minitest's and not RSpec's.
pub(super) fn has_minitest_specs(project: &Path) -> bool {
    !project.join(".rspec").is_file() && signs_in(SPEC_FOLDER, project) == [Framework::Minitest]
}

/// The frameworks that the Ruby files in `folder` show signs of.
fn signs_in(folder: &str, project: &Path) -> Vec<Framework> {
    let mut unseen = Framework::ALL.to_vec();
    for path in walk(folder, usize::MAX, project).filter(|path| path.ends_with(".rb")) {
        let bytes = fs::read(project.join(path)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        unseen.retain(|framework| !framework.is_shown_by(&text));
    }
    Framework::ALL.into_iter().filter(|framework| !unseen.contains(framework)).collect()
}
