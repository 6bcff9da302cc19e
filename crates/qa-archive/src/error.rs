//! What can be wrong with an archive, in words that say what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

#[derive(Debug, thiserror::Error)]
#[error("the archive {} {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("does not exist")]
    Missing,
    #[error("is locked by another process; try again when that has finished")]
    Locked,
    #[error("is read-only; check its permissions, or choose another with --archive DIR")]
    ReadOnly,
    #[error("is corrupt ({0}) and was left as it is; move it away to start a new one")]
    Corrupt(String),
    #[error("is a database that qa did not make, and was left as it is; choose another with --archive DIR")]
    Foreign,
    #[error("is from a newer qa (format {found}; this one knows {known}) and was left as it is; upgrade qa")]
    Newer { found: usize, known: usize },
    #[error("cannot grow, as the disk is full; free some space, then trim it with `qa prune --days N`")]
    Full,
    #[error("no longer holds this run, which was pruned or replaced meanwhile")]
    RunGone,
    #[error("takes only runs that begin with a suite")]
    NoSuite,
    #[error(
        "cannot be used ({0}); check its permissions and disk space, or choose another with --archive DIR"
    )]
    Unusable(String),
}

impl Problem {
    pub fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), problem: self }
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
        match (error.sqlite_error_code(), &error) {
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Self::Locked,
            (Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied), _) => Self::ReadOnly,
            (Some(ErrorCode::DiskFull), _) => Self::Full,
            // The index of the write-ahead log is the first file to grow.
            (_, rusqlite::Error::SqliteFailure(code, _)) if code.extended_code == SQLITE_IOERR_SHMSIZE => {
                Self::Full
            }
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _)
            | (_, FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..)) => {
                Self::Corrupt(error.to_string())
            }
            _ => Self::Unusable(error.to_string()),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Unusable(error.to_string()),
        }
    }
}
