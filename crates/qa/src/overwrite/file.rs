//! A file that a command saves. It is checked before the tests start, but replaced only once there is
//! something to put in it, since the run may be refused, or its set-up may clear the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use qa_command::{Failure, create_file, unwritable};

use super::place::is_descriptor;

pub(crate) struct OutputFile {
    path: PathBuf,
    /// The path is `/dev/stdout` or the like, and leads to a log that has text in it already.
    is_appended: bool,
    file: Option<File>,
}

impl OutputFile {
    /// Checks that a path can be written. `OutputPaths` must have accepted it.
    pub(crate) fn check(path: &Path) -> Result<Self, Failure> {
        let check = || match path.metadata() {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(_) => Ok(access(path, AccessFlags::W_OK)?),
            // The path may be a link to a file that is yet to be made.
            Err(_) => create_file(path).and_then(|_| fs::remove_file(path.canonicalize()?)),
        };
        check().map_err(|error| unwritable(path, &error))?;
        let is_appended =
            is_descriptor(path) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        Ok(Self { path: path.to_owned(), is_appended, file: None })
    }

    /// Returns the open file. The first call creates or truncates it.
    pub(crate) fn open(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None if self.is_appended => File::options().append(true).open(&self.path)?,
            None => create_file(&self.path)?,
        };
        Ok(self.file.insert(file))
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        if self.is_appended {
            return Err(ErrorKind::NotSeekable.into());
        }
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
