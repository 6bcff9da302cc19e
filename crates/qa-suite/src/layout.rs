//! Where Ruby projects keep their tests, and how a target names a place in a file.

use std::path::Path;

use crate::framework::Framework;

/// The folder in which qa looks for a test that is named by its class and method alone.
pub const DEFAULT_FOLDER: &str = Framework::Minitest.facts().folder;

/// The folders that `rails test` leaves out.
const RAILS_EXCLUSIONS: [&str; 3] = ["test/system/", "test/dummy/", "test/fixtures/"];
/// The files that show a Rails app, and a Rails engine or plugin.
const RAILS_SIGNS: [&str; 2] = ["config/application.rb", "test/dummy/config/application.rb"];

/// Whether any framework keeps its tests in a folder of this name.
pub fn is_test_folder(name: &str) -> bool {
    Framework::ALL.iter().any(|framework| framework.facts().folder == name)
}

pub fn is_rails(project: &Path) -> bool {
    RAILS_SIGNS.iter().any(|sign| project.join(sign).is_file())
}

pub fn is_left_out_by_rails(file: &str) -> bool {
    RAILS_EXCLUSIONS.iter().any(|folder| file.starts_with(folder))
}

/// Whether the file has one of the names that Minitest's and test-unit's tests have by default.
pub fn has_test_name(file: &str) -> bool {
    let name = file.rsplit('/').next().and_then(|name| name.strip_suffix(".rb")).unwrap_or_default();
    ["test_", "test-"].iter().any(|prefix| name.starts_with(prefix))
        || ["_test", "-test"].iter().any(|suffix| name.ends_with(suffix))
}

/// Whether a bare test id finds this file in any project, Rails or not.
pub fn is_found_by_default(file: &str) -> bool {
    Path::new(file).starts_with(DEFAULT_FOLDER) && has_test_name(file) && !is_left_out_by_rails(file)
}

/// Splits a target such as `a.rb:12` or `a.rb[1:2]` after its file. Any other target has an empty rest.
pub fn split_after_file(target: &str) -> (&str, &str) {
    let end = target.find(".rb:").or_else(|| target.find(".rb["));
    end.map_or((target, ""), |at| target.split_at(at + ".rb".len()))
}
