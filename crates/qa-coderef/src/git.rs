//! The one place that runs `git`. It only reads from a work tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

/// The state of a work tree. Its paths are relative to the top of the tree.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) commit: String,
    pub(crate) tracked: Vec<PathBuf>,
    /// Tracked paths that may differ from the commit, whether staged or not.
    pub(crate) differing: Vec<PathBuf>,
    /// Untracked files, and folders that hold nothing tracked.
    pub(crate) untracked: Vec<PathBuf>,
    pub(crate) submodules: Vec<PathBuf>,
}

pub(crate) fn top_level(folder: &Path) -> Option<PathBuf> {
    path(git(folder, "rev-parse --show-toplevel")?.strip_suffix(b"\n")?).canonicalize().ok()
}

/// Lists the work tree at `top`. A repository with no commit has no listing.
pub(crate) fn list(top: &Path) -> Option<Listing> {
    const STATUS: &str = "status -z --porcelain=v2 --branch --no-ahead-behind --no-renames --untracked-files=no \
                          --ignore-submodules=dirty";
    let (status, files) = thread::scope(|scope| {
        let status = scope.spawn(|| git(top, STATUS));
        let files = git(top, "ls-files -z -v --stage --others --directory --exclude-standard");
        status.join().ok()?.zip(files)
    })?;
    let mut listing = Listing::default();
    for record in status.split(|&byte| byte == 0) {
        let after = |fields: usize| record.splitn(fields + 1, |&byte| byte == b' ').nth(fields);
        match record.first() {
            Some(b'1') => listing.differing.push(path(after(8)?)),
            Some(b'u') => listing.differing.push(path(after(10)?)),
            _ if record.starts_with(b"# branch.oid ") => {
                listing.commit = String::from_utf8_lossy(after(2)?).into()
            }
            _ => {}
        }
    }
    for record in files.split(|&byte| byte == 0) {
        match record {
            [b'?', b' ', name @ ..] => listing.untracked.push(path(name).components().collect()),
            [tag, b' ', entry @ ..] => {
                let file = path(entry.splitn(2, |&byte| byte == b'\t').nth(1)?);
                // `git status` does not look at files marked assume-unchanged or skip-worktree.
                if (tag.is_ascii_lowercase() || *tag == b'S') && top.join(&file).exists() {
                    listing.differing.push(file.clone());
                }
                if entry.starts_with(b"160000") { &mut listing.submodules } else { &mut listing.tracked }
                    .push(file);
            }
            _ => {}
        }
    }
    (listing.commit != "(initial)").then_some(listing)
}

/// The files under `folder` that git tracks, by their paths from there.
pub fn tracked_files(folder: &Path) -> Vec<PathBuf> {
    git(folder, "ls-files -z").unwrap_or_default().split(|&byte| byte == 0).map(path).collect()
}

fn git(folder: &Path, arguments: &str) -> Option<Vec<u8>> {
    run(folder, &arguments.split(' ').collect::<Vec<_>>()).ok()
}

/// Runs git and returns its output. The error is what git said.
pub(crate) fn run(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "--no-optional-locks"]).args(arguments).current_dir(folder);
    // A git hook that runs qa sets the first three, relative to another folder.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_DIFF_OPTS"] {
        git.env_remove(variable);
    }
    let output = git.stdin(Stdio::null()).output().map_err(|error| format!("git did not start: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
