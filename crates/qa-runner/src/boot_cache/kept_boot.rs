//! The private folder in which one qa leaves a project's resident checkpoints, and the next finds them.

use std::collections::HashSet;
use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nix::unistd::getuid;
use serde::Serialize;

use super::checkpoint::{Checkpoint, Checkpoints, PIPE_EXTENSION, Pipe, Record};
use super::inputs::Stamps;
use super::position::CheckpointKind;
use crate::process::users_folder;

const LOCK: &str = "lock";
/// The file to which tests append what they load on first use. `!` marks an entry that could not be preloaded.
const LAZY_LOADS: &str = "lazy-loads";

/// The boot that `--keep-boot` keeps for one project and one user.
pub struct KeptBoot {
    project: PathBuf,
    folder: PathBuf,
}

/// A resident checkpoint, as the user is told of it.
#[derive(Serialize)]
pub struct KeptCheckpoint {
    pub pid: i32,
    /// Where in the boot it waits.
    pub place: String,
    /// How many files it depends on.
    pub files: usize,
    /// The first of those that has changed, if any.
    pub changed: Option<String>,
}

impl KeptBoot {
    /// Whoever can write to the folder can run code as this user, so it must be theirs alone.
    pub fn open(project: &Path) -> io::Result<Self> {
        let folder = users_folder("boot", project)?;
        let is_own = |path: &Path, forbidden: u32| {
            let found = path.symlink_metadata();
            found.is_ok_and(|found| {
                found.is_dir() && found.uid() == getuid().as_raw() && found.mode() & forbidden == 0
            })
        };
        if !is_own(&folder, 0) || !folder.parent().is_some_and(|root| is_own(root, 0o022)) {
            return Err(io::Error::other(format!("{} is open to other users", folder.display())));
        }
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        Ok(Self { project: project.to_owned(), folder })
    }

    /// The live checkpoints, from the earliest in the boot.
    pub fn list(&self) -> Vec<KeptCheckpoint> {
        let mut stamps = Stamps::default();
        let all = self.pipes().filter_map(|path| Checkpoint::find(&path));
        let describe = |checkpoint: Checkpoint| KeptCheckpoint {
            pid: checkpoint.record.pid,
            place: self.place(&checkpoint.record),
            files: checkpoint.record.position.inputs.len(),
            changed: checkpoint.changed_input(&mut stamps).map(|input| input.name(&self.project)),
        };
        all.sorted_by_key(|checkpoint| checkpoint.record.position.progress()).map(describe).collect()
    }

    /// Ends every checkpoint, and returns their number. A run that is under way goes on to its end.
    pub fn stop(&self) -> usize {
        let _ = fs::remove_file(lazy_loads_file(&self.folder));
        self.pipes().filter(|path| Pipe::end(path)).count()
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes the boot for one run, unless another has it. The system releases the lock however the run ends.
    pub(super) fn lock(&self) -> io::Result<Option<File>> {
        let lock = File::create(self.folder.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.map(|()| Some(lock)).map_err(io::Error::from),
        }
    }

    /// The live checkpoints. It clears away what killed processes have left, so it needs the lock.
    pub(super) fn checkpoints(&self) -> Checkpoints {
        let mut checkpoints = Checkpoints { are_resident: true, ..Checkpoints::private(&self.folder) };
        for path in self.pipes() {
            match Checkpoint::find(&path) {
                Some(checkpoint) => checkpoints.all.push(checkpoint),
                None => drop(Pipe::end(&path)),
            }
        }
        checkpoints
    }

    fn pipes(&self) -> impl Iterator<Item = PathBuf> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == PIPE_EXTENSION))
    }

    fn place(&self, Record { kind, position, .. }: &Record) -> String {
        let feature = position.required.last().map(Path::new);
        let after = feature.map_or("the framework's boot".to_owned(), |feature| {
            feature.strip_prefix(&self.project).unwrap_or(feature).display().to_string()
        });
        match &position.file {
            Some(file) if position.is_before_file => format!("before {file}"),
            _ if *kind == CheckpointKind::Preloaded => format!("after {after}, with lazy set-up done"),
            _ => format!("after {after}"),
        }
    }
}

pub(super) fn lazy_loads_file(folder: &Path) -> PathBuf {
    folder.join(LAZY_LOADS)
}

/// What the tests of earlier runs have loaded on first use, in their order.
pub(super) fn lazy_loads(folder: &Path) -> Vec<String> {
    let text = fs::read_to_string(lazy_loads_file(folder)).unwrap_or_default();
    let failed: HashSet<_> = text.lines().filter_map(|line| line.strip_prefix('!')).collect();
    let entries = text.lines().filter(|line| !line.starts_with('!') && !failed.contains(line));
    entries.unique().map(str::to_owned).collect()
}
