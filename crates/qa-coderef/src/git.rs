//! Asks the `git` program about a work tree, without writing to it. Any failure is `None`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

/// Its paths lead from the top of the work tree.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) commit: String,
    pub(crate) tracked: Vec<PathBuf>,
    /// Tracked paths that may differ from the commit, whether staged or not.
    pub(crate) differing: Vec<PathBuf>,
    /// Files, and folders that hold nothing tracked.
    pub(crate) untracked: Vec<PathBuf>,
    pub(crate) submodules: Vec<PathBuf>,
}

pub(crate) fn top_level(folder: &Path) -> Option<PathBuf> {
    path(git(folder, "rev-parse --show-toplevel")?.strip_suffix(b"\n")?).canonicalize().ok()
}

/// A repository with no commit has no listing.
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

fn git(folder: &Path, arguments: &str) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .stdin(Stdio::null());
    // A git hook that runs qa sets these, relative to another folder and to one repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
