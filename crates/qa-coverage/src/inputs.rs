//! The files that tests may depend on and no count can speak for: templates, fixtures, settings, and code from
//! outside the project. A map notes how they stood, so that it can tell when it has gone stale.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Of a larger file, the rest counts only by its size.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inputs(BTreeMap<String, Stamp>);

#[derive(Debug, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    modified: SystemTime,
    digest: String,
}

impl Inputs {
    /// What has been written since `start` is the run's output, and is left out.
    pub(crate) fn take(project: &Path, paths: impl IntoIterator<Item = String>, start: SystemTime) -> Self {
        let stamp = |path: &Path| {
            let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
            let modified =
                file.modified().ok().filter(|time| (SystemTime::UNIX_EPOCH..start).contains(time))?;
            Some(Stamp { size: file.len(), modified, digest: digest(path).ok()? })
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

impl Stamp {
    fn holds(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| {
            let is_untouched = file.modified().is_ok_and(|time| time == self.modified);
            file.is_file()
                && file.len() == self.size
                && (is_untouched || digest(path).is_ok_and(|digest| digest == self.digest))
        })
    }
}

fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?.take(MOST_BYTES), &mut hasher)?;
    Ok(format!("{:.16x}", hasher.finalize()))
}
