//! Keeps boots from one run to the next, for `--watch`.
//!
//! A loader stops before each file of the project, and leaves a copy of itself at a few of those stops. A
//! run goes on from the furthest copy that has loaded and read nothing that has changed since. Nothing is
//! ever reloaded, or loaded out of its order, so a run means what it would after a cold start.

mod checkpoint;
mod header;
mod inputs;
mod keeper;
mod trail;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, fs, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use self::checkpoint::Checkpoint;
use self::inputs::Stamps;
pub(crate) use self::inputs::Told;
pub(crate) use self::keeper::Keeper;
use self::trail::Place;
use crate::process::{self, Guardian, Scratch, Signals};
use crate::{Config, Error};

/// Such as a spec_helper.rb and a rails_helper.rb.
const MOST_HELPERS: usize = 2;

/// What the runs of one `--watch` share. They must come one after another.
#[derive(Clone)]
pub struct Standby(Arc<Mutex<Pool>>);

/// The project's files that a suite's Ruby code has used, by their absolute paths.
pub struct Journal {
    pub read: HashSet<PathBuf>,
    /// Or removed, or renamed. Some may be folders.
    pub written: HashSet<PathBuf>,
}

struct Pool {
    checkpoints: Vec<Checkpoint>,
    /// The `boot` command that they had.
    settings: String,
    /// The reasons for not keeping a boot that the user has been given.
    told: HashSet<String>,
    signals: Signals,
    _guardian: Guardian,
    home: Scratch,
}

impl Standby {
    pub fn new() -> Result<Self, Error> {
        let home = Scratch::create()
            .map_err(Error::system("write to the temporary folder (TMPDIR names another)"))?;
        let _guardian = Guardian::start(home.path()).map_err(Error::system("start /bin/sh"))?;
        let signals = Signals::listen().map_err(Error::system("listen for signals"))?;
        process::adopt_orphans();
        let pool = Pool {
            checkpoints: Vec::new(),
            settings: String::new(),
            told: HashSet::new(),
            signals,
            _guardian,
            home,
        };
        Ok(Self(Arc::new(Mutex::new(pool))))
    }

    /// For a change that a boot may have seen in a way that Ruby cannot tell of.
    pub fn forget(&self) {
        self.pool().checkpoints.clear();
    }

    /// For a file that came or went, which a boot may have seen in the listing of a folder.
    pub fn forget_listings(&self) {
        self.pool()
            .checkpoints
            .retain(|kept| kept.place == Place::Start && !matches!(kept.trail.found, Some(Some(_))));
    }

    /// Of the latest run, as far as it has come.
    pub fn journal(&self) -> Journal {
        let text = fs::read(self.journal_path()).unwrap_or_default();
        let paths = |kind: &[u8]| {
            let entries = text.split(|byte| *byte == 0).filter_map(|entry| entry.strip_prefix(kind));
            entries.map(|path| OsStr::from_bytes(path).into()).collect()
        };
        Journal { read: paths(b"r"), written: paths(b"w") }
    }

    /// Only between runs. Waits for a signal or for one of `sources`. Returns false if the time ran out.
    pub fn wait(&self, sources: &[BorrowedFd<'_>], longest: Duration) -> bool {
        process::reap_all();
        let pool = self.pool();
        let all = sources.iter().copied().chain([pool.signals.alarm()]);
        let mut interests: Vec<_> = all.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        poll(&mut interests, PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX)) != Ok(0)
    }

    /// The requests to stop that have come since the last call, during a run or not.
    pub fn signals(&self) -> Vec<i32> {
        self.pool().signals.requests_to_stop()
    }

    pub(crate) fn journal_path(&self) -> PathBuf {
        self.pool().home.path().join("journal")
    }

    /// A kept boot remembers the path of its run's folder, so every run gets the same one.
    pub(crate) fn begin_run(&self) -> io::Result<Scratch> {
        fs::write(self.journal_path(), "")?;
        self.pool().home.inner()
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Standby {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Standby")
    }
}

impl Pool {
    /// Drops the checkpoints that have gone stale. Returns the stops at which they would not have.
    fn prune(&mut self, settings: String, config: &Config) -> HashSet<String> {
        if self.settings != settings {
            self.checkpoints.clear();
            self.settings = settings;
        }
        let (mut stamps, mut edited) = (Stamps::default(), HashSet::new());
        self.checkpoints.retain(|checkpoint| {
            let changed = checkpoint.trail.inputs.iter().find(|input| stamps.has_changed(input));
            edited.extend(changed.and_then(|input| input.stop.clone()));
            changed.is_none() && checkpoint.stands(config)
        });
        edited
    }

    /// It takes the place of an older one, so that the number of processes stays the same.
    fn admit(&mut self, new: Checkpoint) {
        let room = if new.place == Place::Helper { MOST_HELPERS } else { 1 };
        let is_rival = |kept: &Checkpoint| kept.place == new.place;
        self.checkpoints.retain(|kept| !is_rival(kept) || kept.trail.required != new.trail.required);
        if self.checkpoints.iter().filter(|kept| is_rival(kept)).count() >= room {
            self.checkpoints.iter().position(is_rival).map(|smallest| self.checkpoints.remove(smallest));
        }
        self.checkpoints.push(new);
    }
}
