//! What a run's tests did with files, apart from running their lines. Maps store it, so the serialized names must not
//! change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use qa_coderef::{FileStamp, is_leftover};
use qa_tapj::probe::Access;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::layout;
use crate::segments::Segments;

/// The segments that accessed each path in each way.
pub(crate) type AccessLog = BTreeMap<(Access, String), Segments>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Accesses {
    /// The files that were read or loaded with no count of their lines. `Inputs` has their versions.
    pub(crate) read: BTreeSet<String>,
    /// The project's Ruby files that were read as text, with the segments that read them.
    pub(crate) read_sources: BTreeMap<String, Segments>,
    /// The paths that were looked for, and whether each was there.
    pub(crate) probed: BTreeMap<String, bool>,
    pub(crate) listed: BTreeMap<String, Listing>,
    /// The project's files that the suite used, and that are hidden or that git ignores.
    #[serde(default)]
    pub(crate) ignored: BTreeSet<String>,
}

/// A folder whose entries were listed.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub(crate) segments: Segments,
    /// A digest of the entries' names, unless runs write in the folder.
    digest: Option<String>,
}

impl Accesses {
    /// Notes how the accessed paths stand. Whatever has been written since `start` is the run's own doing.
    pub(crate) fn take(project: &Path, log: AccessLog, start: SystemTime) -> Self {
        let mut accesses = Self::default();
        for ((access, path), segments) in log.into_iter().filter(|((_, path), _)| !is_cache_or_log(path)) {
            let stamp = FileStamp::read(&project.join(&path));
            let is_written = stamp.is_some_and(|stamp| stamp.modified >= start);
            match access {
                Access::Read if layout::is_ruby(&path) && !layout::is_outside(&path) && stamp.is_some() => {
                    accesses.read.insert(path.clone());
                    accesses.read_sources.insert(path, segments);
                }
                // The suite may have asked for the file's size or age.
                Access::Probe if layout::is_outside(&path) && stamp.is_some_and(|stamp| stamp.is_file) => {
                    accesses.read.insert(path);
                }
                Access::Read if stamp.is_some() => {
                    accesses.read.insert(path);
                }
                Access::List => {
                    let is_steady = !is_written && !is_scratch(&format!("{path}/entry"));
                    let digest = is_steady.then(|| digest_of_names(&project.join(&path)));
                    accesses.listed.insert(path, Listing { segments, digest });
                }
                Access::Probe if is_scratch(&format!("{path}/entry")) => {}
                Access::Read | Access::Probe if is_written => {}
                Access::Read | Access::Probe => {
                    accesses.probed.insert(path, stamp.is_some());
                }
            }
        }
        accesses
    }

    /// The first path that has come or gone, or folder whose entries have, of those that are `wanted`.
    pub(crate) fn changed(&self, project: &Path, wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let mut probed = self.probed.iter().filter(|(path, _)| wanted(path));
        let mut listed = self.listed.iter().filter(|(path, _)| wanted(path));
        let differs = |path: &String, listing: &Listing| {
            listing.digest.as_ref().is_some_and(|digest| *digest != digest_of_names(&project.join(path)))
        };
        (probed.find(|(path, was_there)| project.join(path).exists() != **was_there).map(|(path, _)| path))
            .or_else(|| listed.find(|(path, listing)| differs(path, listing)).map(|(path, _)| path))
            .map(String::as_str)
    }

    /// The listings that would show `path` coming or going.
    pub(crate) fn listings_of(&self, path: &str) -> impl Iterator<Item = &Listing> {
        let folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str).enumerate();
        // Many tools list the project's own folder, and few of them look deeper.
        let folders = folders.filter(|(depth, folder)| *depth == 0 || !folder.is_empty());
        folders.filter_map(|(_, folder)| self.listed.get(folder))
    }
}

/// Whether any run may rewrite the file, even if the one that made the map only read it.
fn is_cache_or_log(path: &str) -> bool {
    let is_database = layout::name(path).contains(".sqlite3") && path.starts_with("db/");
    [".qa/", ".git/", "tmp/cache/", "log/", "coverage/"].iter().any(|folder| path.starts_with(folder))
        || is_database
}

fn is_scratch(path: &str) -> bool {
    !layout::is_outside(path) && is_leftover(Path::new(path), false)
}

fn digest_of_names(folder: &Path) -> String {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names: BTreeSet<_> = names.filter(|name| !is_leftover(Path::new(name), true)).collect();
    let mut hasher = Sha256::new();
    for name in names {
        hasher.update(name.as_encoded_bytes());
        hasher.update("/");
    }
    format!("{:.16x}", hasher.finalize())
}
