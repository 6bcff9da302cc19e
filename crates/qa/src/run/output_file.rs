//! A file that a run saves. It is checked before the tests start, but replaced only once there is
//! something to put in it, since the run may be refused, or its set-up may clear the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use qa_command::{Failure, create_file, unwritable};

pub(crate) struct OutputFile {
    path: PathBuf,
    file: Option<File>,
}

impl OutputFile {
    pub(crate) fn check(path: &Path) -> Result<Self, Failure> {
        let check = || match path.metadata() {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(_) => Ok(access(path, AccessFlags::W_OK)?),
            Err(_) => create_file(path).and_then(|_| fs::remove_file(path)),
        };
        check().map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.to_owned(), file: None })
    }

    /// Returns the open file. The first call creates or truncates it.
    pub(crate) fn open(&mut self) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(|| create_file(&self.path), Ok)?;
        Ok(self.file.insert(file))
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.open()?.seek(position)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.open()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
