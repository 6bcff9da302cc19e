//! What a file's name says about whether people or runs write it.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A change during a run is an edit.
    Code,
    /// A change during a run is an edit, unless every run makes one.
    Input,
    /// A change during a run is the run's doing.
    Other,
}

const CODE_EXTENSIONS: [&str; 33] = [
    "rb", "rake", "ru", "gemspec", "thor", "rbs", "erb", "haml", "slim", "builder", "jbuilder", "rabl",
    "liquid", "mustache", "arb", "tt", "feature", "js", "jsx", "mjs", "ts", "tsx", "vue", "coffee", "scss",
    "c", "cc", "cpp", "h", "rs", "java", "py", "sh",
];
const CODE_NAMES: [&str; 5] = ["Gemfile", "Rakefile", ".rspec", ".simplecov", "qa.toml"];

/// Within these, a `log` folder or a `.log` file is the project's own: `lib/log/`, `fixtures/access.log`.
const SOURCE_FOLDERS: [&str; 12] = [
    "app",
    "lib",
    "config",
    "fixture",
    "fixtures",
    "testdata",
    "support",
    "templates",
    "views",
    "cassettes",
    "vcr_cassettes",
    "snapshots",
];

/// Ruby files in these are generated or installed.
const TRANSIENT_FOLDERS: [&str; 6] = ["tmp", ".bundle", ".cache", ".yardoc", ".sass-cache", ".idea"];
const REPORT_FOLDERS: [&str; 5] = ["log", "logs", "coverage", "test-results", "test-reports"];

/// `path` leads from the project, or from the repository for a file outside the project.
/// It is `None` for what runs and editors are known to leave behind.
pub fn of(path: &Path, tracked: bool) -> Option<Role> {
    let name = path.file_name()?.to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let folder = path.parent()?;
    let is_code = CODE_EXTENSIONS.contains(&&*extension) || CODE_NAMES.contains(&&*name);
    if is_editors(&name) || has_folder(folder, &[".qa"]) {
        return None;
    }
    // What was committed may be a fixture after all, such as `spec/logs/sample.log`.
    let doubtful =
        (tracked && !path.starts_with("log") && !path.starts_with("coverage")).then_some(Role::Other);
    if is_transient(folder) && !(tracked && is_code) {
        return doubtful;
    }
    let in_sources = has_folder(folder, &SOURCE_FOLDERS);
    // A coverage report brings scripts, but no Ruby.
    if is_before_sources(folder, &REPORT_FOLDERS) && extension != "rb" {
        return doubtful;
    }
    if is_code {
        return Some(Role::Code);
    }
    if is_run_product(&name, &extension) {
        return in_sources.then_some(Role::Other).or(doubtful);
    }
    let is_setting = matches!(&*extension, "yml" | "yaml" | "toml") || name.starts_with(".env");
    Some(match (tracked || in_sources, is_setting) {
        (true, true) => Role::Code,
        (false, false) => Role::Other,
        _ => Role::Input,
    })
}

/// Nothing in this folder is worth a look, unless git tracks it.
pub fn is_transient(folder: &Path) -> bool {
    has_folder(folder, &[".qa", ".git", "node_modules"])
        || folder.ancestors().any(|folder| folder.ends_with("vendor/bundle"))
        || is_before_sources(folder, &TRANSIENT_FOLDERS)
}

pub(crate) fn is_among_sources(path: &Path) -> bool {
    has_folder(path, &SOURCE_FOLDERS)
}

/// Rails dumps its schema anew, mostly unchanged, whenever it migrates.
pub(crate) fn is_regenerated(path: &Path) -> bool {
    path.to_string_lossy().ends_with("schema.rb")
}

fn has_folder(folder: &Path, names: &[&str]) -> bool {
    folder.iter().any(|part| names.iter().any(|name| part == *name))
}

fn is_before_sources(folder: &Path, names: &[&str]) -> bool {
    let mut outside_sources =
        folder.iter().take_while(|part| !SOURCE_FOLDERS.iter().any(|name| part == name));
    outside_sources.any(|part| names.iter().any(|name| part == *name))
}

fn is_editors(name: &str) -> bool {
    name == ".DS_Store"
        || name.starts_with(".#")
        || [".swp", ".swo", "~"].iter().any(|end| name.ends_with(end))
}

fn is_run_product(name: &str, extension: &str) -> bool {
    const NAMES: [&str; 6] =
        ["examples.txt", ".rspec_status", ".byebug_history", "nohup.out", "dump.rdb", "rspec.failures"];
    let is_rotated_log = name.contains(".log.") && extension.bytes().all(|byte| byte.is_ascii_digit());
    let is_database = name.contains(".sqlite") || extension == "db" || extension.starts_with("db-");
    let is_journal = ["-journal", "-wal", "-shm"].iter().any(|end| name.ends_with(end));
    NAMES.contains(&name)
        || matches!(extension, "log" | "pid" | "tapj")
        || is_rotated_log
        || is_database && (is_journal || name.contains("test") || name.contains("development"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_runs_leave_has_no_role() {
        for path in [
            "log/test.log",
            "test/dummy/log/test.log.0",
            "tmp/generated/app/a.rb",
            "coverage/assets/application.js",
            "coverage/lib/a.rb.html",
            "db/test.sqlite3-1",
            "spec/examples.txt",
            "engine/.qa/archive.sqlite3",
            "lib/.cart.rb.swp",
        ] {
            assert_eq!(of(Path::new(path), false), None, "{path}");
        }
    }

    #[test]
    fn sources_with_such_names_keep_theirs() {
        for (path, role) in [
            ("lib/log/formatter.rb", Role::Code),
            ("spec/coverage/report_spec.rb", Role::Code),
            ("app/views/logs/index.html.erb", Role::Code),
            ("spec/fixtures/tmp/a.json", Role::Input),
            ("spec/fixtures/access.log", Role::Other),
        ] {
            assert_eq!(of(Path::new(path), false), Some(role), "{path}");
        }
        assert_eq!(of(Path::new("spec/logs/sample.log"), true), Some(Role::Other));
    }
}
