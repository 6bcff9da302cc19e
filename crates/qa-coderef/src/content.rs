//! Describes what a file holds, at a bounded cost.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};

const LARGEST_FILE_READ: u64 = 8 << 20;
const MOST_BYTES_READ: u64 = 128 << 20;

#[derive(Default)]
pub(crate) struct Describer {
    bytes_read: u64,
}

impl Describer {
    /// Describes a file's content by its digest. Past the limits, its size and time stand in, which change at
    /// least as often.
    pub(crate) fn describe(&mut self, path: &Path, metadata: Option<&Metadata>) -> String {
        let link = fs::read_link(path).map(|target| format!("link to {target:?}, ")).unwrap_or_default();
        let Some(metadata) = metadata.filter(|metadata| metadata.is_file()) else { return link + "no file" };
        let mode = if metadata.mode() & 0o100 == 0 { "" } else { "executable " };
        let size = metadata.len();
        if size <= LARGEST_FILE_READ
            && self.bytes_read + size <= MOST_BYTES_READ
            && let Ok(digest) = digest(path)
        {
            self.bytes_read += size;
            return format!("{link}{mode}{digest}");
        }
        format!("{link}{mode}{size} bytes at {}.{}", metadata.mtime(), metadata.mtime_nsec())
    }
}

fn digest(path: &Path) -> io::Result<String> {
    let mut digest = Sha256::new();
    io::copy(&mut File::open(path)?.take(LARGEST_FILE_READ), &mut digest)?;
    Ok(hex::encode(&digest.finalize()[..16]))
}

/// Whether the file is a JUnit or TAP-J report, whatever it is called and whichever tool wrote it.
pub(crate) fn is_report(path: &Path) -> bool {
    let mut head = Vec::new();
    if File::open(path).and_then(|file| file.take(256).read_to_end(&mut head)).is_err() {
        return false;
    }
    let head = String::from_utf8_lossy(&head);
    head.starts_with(r#"{"type":"suite""#) || head.starts_with('<') && head.contains("<testsuite")
}
