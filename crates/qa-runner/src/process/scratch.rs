//! A run's private folder: the pipes, and what processes leave for each other.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::channel::Channel;
use super::{library, temporary};
use crate::error::Error;

const INNER: &str = "run";

pub(crate) struct Scratch {
    /// With no symbolic links, as Ruby reports the files that it loaded.
    path: PathBuf,
    library: PathBuf,
    _folder: TempDir,
    /// Keeps other runs from pruning the folder.
    _lock: File,
    marker: String,
    channels: u32,
}

impl Scratch {
    pub(crate) fn create() -> Result<Self, Error> {
        temporary::start_pruning();
        let folder = tempfile::Builder::new()
            .prefix(temporary::SCRATCH_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        // The marker differs from run to run, so that qa's own tests, run by qa, cannot print it.
        Self::within(folder, format!("\u{1}qa-{:016x}\u{2}", fastrand::u64(..))).map_err(Error::scratch)
    }

    /// A scratch folder within `outer`, which has the same path and marker each time.
    pub(crate) fn inside(outer: &Path) -> Result<Self, Error> {
        // The last run may have been killed, or a stray process may have written there as it ended.
        let _ = std::fs::remove_dir_all(outer.join(INNER));
        let folder = tempfile::Builder::new().prefix(INNER).rand_bytes(0).tempdir_in(outer);
        let marker = format!("\u{1}qa-{}\u{2}", outer.file_name().unwrap_or_default().display());
        Self::within(folder, marker).map_err(Error::scratch)
    }

    fn within(folder: io::Result<TempDir>, marker: String) -> io::Result<Self> {
        let folder = folder?;
        Ok(Self {
            path: folder.path().canonicalize()?,
            library: library::install()?,
            _lock: temporary::claim_scratch(folder.path())?,
            _folder: folder,
            marker,
            channels: 0,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The path, unless the next run may have taken it by the time that a watchdog would remove it.
    pub(crate) fn own_path(&self) -> Option<&Path> {
        Some(self.path()).filter(|path| !path.ends_with(INNER))
    }

    pub(crate) fn script(&self, name: &str) -> PathBuf {
        self.library.join(format!("qa_tool/{name}.rb"))
    }

    pub(crate) fn marker(&self) -> &str {
        &self.marker
    }

    pub(crate) fn open_channel(&mut self) -> Result<Channel, Error> {
        self.channels += 1;
        self.open_named_channel(&self.channels.to_string())
    }

    pub(crate) fn open_named_channel(&self, name: &str) -> Result<Channel, Error> {
        Channel::create(self.path.join(name), &self.marker).map_err(Error::system("make pipes"))
    }
}
