//! The files that tests may depend on and no count can speak for: templates, fixtures, settings, and code from
//! outside the project. A map notes how they stood, so that it can tell when it has gone stale.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use qa_coderef::FileStamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// How much of a file its digest covers. A larger file counts as changed whenever it has been written.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inputs(BTreeMap<String, InputVersion>);

/// What a map stores of a file. Unlike a `FileStamp`, it still holds in another checkout of the same content.
#[derive(Debug, Serialize, Deserialize)]
struct InputVersion {
    size: u64,
    modified: SystemTime,
    digest: String,
}

impl Inputs {
    /// What has been written since `start` is the run's output, and is left out.
    pub(crate) fn take(project: &Path, paths: impl IntoIterator<Item = String>, start: SystemTime) -> Self {
        let stamp = |path: &Path| {
            let FileStamp { size, modified, .. } = stamp_of_file(path)?;
            let is_input = (SystemTime::UNIX_EPOCH..start).contains(&modified);
            if is_input { Some(InputVersion { size, modified, digest: digest(path).ok()? }) } else { None }
        };
        Self(
            paths
                .into_iter()
                .filter_map(|path| stamp(&project.join(&path)).map(|stamp| (path, stamp)))
                .collect(),
        )
    }

    /// The first that differs now, of those that are `wanted`.
    pub(crate) fn changed(&self, project: &Path, wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let mut stamps = self.0.iter().filter(|(path, _)| wanted(path));
        stamps.find(|(path, stamp)| !stamp.holds(&project.join(path))).map(|(path, _)| path.as_str())
    }
}

impl InputVersion {
    fn holds(&self, path: &Path) -> bool {
        stamp_of_file(path).is_some_and(|now| {
            let has_same_content =
                || self.size <= MOST_BYTES && digest(path).is_ok_and(|now| now == self.digest);
            now.size == self.size && (now.modified == self.modified || has_same_content())
        })
    }
}

fn stamp_of_file(path: &Path) -> Option<FileStamp> {
    FileStamp::read(path).filter(|stamp| stamp.is_file)
}

fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?.take(MOST_BYTES), &mut hasher)?;
    Ok(format!("{:.16x}", hasher.finalize()))
}
