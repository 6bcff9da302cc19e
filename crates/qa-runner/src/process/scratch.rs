//! A run's private folder: the pipes, and what processes leave for each other.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Channel, library};

const INNER: &str = "run";

pub(crate) struct Scratch {
    /// With no symbolic links, as Ruby reports the files that it loaded.
    path: PathBuf,
    library: PathBuf,
    _folder: TempDir,
    marker: String,
    channels: u32,
}

impl Scratch {
    pub(crate) fn create() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("qa-").permissions(private()).tempdir()?;
        let path = folder.path().canonicalize()?;
        // It differs from run to run, so that qa's own tests, run by qa, cannot print it.
        let marker = format!("\u{1}qa-{:016x}\u{2}", fastrand::u64(..));
        Ok(Self { path, library: library::install()?, _folder: folder, marker, channels: 0 })
    }

    /// One within it, which has the same path and marker each time.
    pub(crate) fn inner(&self) -> io::Result<Self> {
        // A stray process may have written there while the last one was being removed.
        let _ = std::fs::remove_dir_all(self.path.join(INNER));
        let folder = tempfile::Builder::new().prefix(INNER).rand_bytes(0).tempdir_in(&self.path)?;
        let (path, marker) = (folder.path().to_owned(), self.marker.clone());
        Ok(Self { path, library: library::install()?, _folder: folder, marker, channels: 0 })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn script(&self, name: &str) -> PathBuf {
        self.library.join(format!("qa_tool/{name}.rb"))
    }

    pub(crate) fn marker(&self) -> &str {
        &self.marker
    }

    pub(crate) fn open_channel(&mut self) -> io::Result<Channel> {
        self.channels += 1;
        Channel::create(self.path.join(self.channels.to_string()), &self.marker)
    }
}

fn private() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}
