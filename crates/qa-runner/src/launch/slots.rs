//! Gives workers numbers that no other run in the checkout has, and the environment variables that suites
//! written for parallel_tests expect.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use nix::unistd::Pid;
use qa_tapj::WorkerId;

use crate::process::users_folder;
use crate::protocol::files;

pub(crate) struct WorkerSlots {
    /// The folder in which the checkout's runs keep their locks, and a subfolder for each number.
    locks: PathBuf,
    scratch: PathBuf,
    /// The slots that this run holds, in the order of its workers.
    held: Vec<Slot>,
    first_is_one: bool,
}

/// A worker number that this run holds. The system releases the lock however the run ends.
struct Slot {
    number: u32,
    _lock: File,
}

impl WorkerSlots {
    /// Takes the first worker's number, with which the suite boots.
    pub(crate) fn new(project: &Path, scratch: &Path) -> io::Result<Self> {
        let first_is_one =
            env::var("PARALLEL_TEST_FIRST_IS_1").is_ok_and(|set| ["1", "true"].contains(&set.trim()));
        let mut slots = Self {
            // The locks are not in the checkout, which may be read-only.
            locks: users_folder("project", project)?,
            scratch: scratch.to_owned(),
            held: Vec::new(),
            first_is_one,
        };
        slots.reserve(1)?;
        symlink(&slots.locks, scratch.join(files::WORKER_LOCKS))?;
        slots.list_pids([])?;
        Ok(slots)
    }

    pub(crate) fn environment(&self, worker: WorkerId, workers: u32) -> Vec<(&'static str, String)> {
        let number = self.held[worker.0 as usize - 1].number;
        let suffix = if number == 1 && !self.first_is_one { String::new() } else { number.to_string() };
        vec![
            ("QA_WORKER", number.to_string()),
            ("TEST_ENV_NUMBER", suffix),
            ("PARALLEL_TEST_GROUPS", workers.to_string()),
            ("PARALLEL_PID_FILE", self.pid_file().display().to_string()),
            ("DISABLE_SPRING", "1".to_owned()),
        ]
    }

    /// Whether this run holds number 1, which means that no other run in the checkout came before it.
    pub(crate) fn is_first(&self) -> bool {
        self.held[0].number == 1
    }

    /// Writes the list of the workers' pids. parallel_tests' helpers read it to wait for other workers, so it
    /// is replaced atomically.
    pub(crate) fn list_pids(&self, pids: impl IntoIterator<Item = Pid>) -> io::Result<()> {
        let pids: Vec<i32> = pids.into_iter().map(Pid::as_raw).collect();
        let draft = self.pid_file().with_extension("draft");
        fs::write(&draft, serde_json::to_vec(&pids)?)?;
        fs::rename(draft, self.pid_file())
    }

    fn pid_file(&self) -> PathBuf {
        self.scratch.join(files::WORKER_PIDS)
    }

    fn last(&self) -> u32 {
        self.held.last().map_or(0, |held| held.number)
    }

    /// Takes the lowest free numbers above those held, until there are `count`.
    pub(super) fn reserve(&mut self, count: u32) -> io::Result<()> {
        let mut number = self.last();
        while self.held.len() < count as usize {
            number += 1;
            let path = self.locks.join(format!("{number}.lock"));
            let mut lock = File::options().create(true).write(true).truncate(false).open(path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => continue,
                locked => locked.map_err(io::Error::from)?,
            }
            // A later run looks in this run's scratch folder for the databases as this run found them.
            lock.set_len(0)?;
            lock.write_all(self.scratch.as_os_str().as_bytes())?;
            fs::create_dir_all(self.locks.join(number.to_string()))?;
            self.held.push(Slot { number, _lock: lock });
        }
        self.publish()
    }

    /// Writes the held numbers to a file for the loaders, since only the first loader receives `prepare`.
    fn publish(&self) -> io::Result<()> {
        let numbers: Vec<String> = self.held.iter().map(|held| held.number.to_string()).collect();
        fs::write(self.scratch.join(files::WORKER_NUMBERS), numbers.join(" "))
    }
}
