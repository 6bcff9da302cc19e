//! File stamps, which tell cheaply whether a file has been written.

use std::fmt;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The metadata that changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    inode: u64,
    pub is_file: bool,
    pub size: u64,
    pub modified: SystemTime,
    /// Seconds and nanoseconds. Unlike the modification time, no program can set it back.
    status_changed: (i64, i64),
}

impl FileStamp {
    /// The stamp of whatever is at `path`, if anything is.
    pub fn read(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            is_file: metadata.is_file(),
            size: metadata.len(),
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            status_changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the two agree but for a change of status, such as `chmod` or a new link makes.
    pub fn has_content_of(&self, other: &Self) -> bool {
        Self { status_changed: other.status_changed, ..*self } == *other
    }

    /// Whether the last write was so near to `moment` that it may have come after it, or that another
    /// write may follow with the same stamp.
    pub fn is_near(&self, moment: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.status_changed;
        let clock_tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 20 });
        let written = Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0));
        SystemTime::UNIX_EPOCH + written + clock_tick >= moment
    }
}

/// The form in which qa's Ruby half reports the stamps of the files that a boot has read.
impl fmt::Display for FileStamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, nanoseconds) = self.status_changed;
        write!(formatter, "{} {} {seconds} {nanoseconds}", self.inode, self.size)
    }
}
