//! The Rubies to test on: the one on PATH, and those whose prefixes `script/test` lists in `TEST_RUBIES`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// The other Rubies bundle Minitest and test-unit, but borrow RSpec, which is pure Ruby, from the system's.
static RSPEC_LOAD_PATH: LazyLock<String> = LazyLock::new(|| {
    let script = "gems = %w[rspec-core rspec-support rspec-expectations rspec-mocks diff-lcs]
                  print gems.flat_map { |name| Gem::Specification.find_by_name(name).full_require_paths } * ':'";
    let output = Command::new("ruby").args(["-e", script]).output().expect("no Ruby: run script/setup");
    assert!(output.status.success(), "no RSpec: run script/setup");
    String::from_utf8(output.stdout).unwrap()
});

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ruby {
    #[default]
    System,
    Prefix(PathBuf),
}

impl Ruby {
    pub(crate) fn all() -> Vec<Self> {
        [Self::System].into_iter().chain(Self::others()).collect()
    }

    /// The oldest and the newest that qa supports. CI must have them; elsewhere their absence is announced.
    pub(crate) fn others() -> Vec<Self> {
        let prefixes = env::var_os("TEST_RUBIES").unwrap_or_default();
        if prefixes.is_empty() {
            let notice = "TEST_RUBIES is not set, so only the Ruby on PATH is tested. script/test sets it.";
            assert!(env::var_os("CI").is_none(), "{notice}");
            // `eprintln!` would be captured, and shown only if the test failed.
            io::stderr().write_all(format!("\n*** LEFT OUT: {notice} ***\n").as_bytes()).unwrap();
            return Vec::new();
        }
        env::split_paths(&prefixes).map(Self::Prefix).collect()
    }

    pub(super) fn bin(&self) -> Option<PathBuf> {
        match self {
            Self::System => None,
            Self::Prefix(prefix) => {
                assert!(prefix.join("bin/ruby").exists(), "{} has no Ruby", prefix.display());
                Some(prefix.join("bin"))
            }
        }
    }

    pub(super) fn variables(&self) -> Vec<(&'static str, OsString)> {
        match self {
            Self::System => {
                let inherited = |name| Some((name, env::var_os(name)?));
                ["GEM_HOME", "GEM_PATH"].into_iter().filter_map(inherited).collect()
            }
            Self::Prefix(prefix) => {
                let homes =
                    fs::read_dir(prefix.join("lib/ruby/gems")).unwrap().map(|home| home.unwrap().path());
                vec![
                    ("GEM_PATH", env::join_paths(homes).unwrap()),
                    ("RUBYLIB", RSPEC_LOAD_PATH.clone().into()),
                ]
            }
        }
    }
}
