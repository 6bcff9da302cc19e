//! Folders that the tests of one run share, for what is slow to make and the same for all of them.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

/// No run lasts this long, so a folder of this age belongs to a run that is over.
const STALE: Duration = Duration::from_secs(3600);

/// This run's folder. nextest gives each test a process of its own, and tells all of them the run's id.
static RUN: LazyLock<PathBuf> = LazyLock::new(|| {
    let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shared");
    for run in fs::read_dir(&runs).into_iter().flatten().flatten() {
        let age = run.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > STALE) {
            // Another test may be removing the same folder.
            let _ = fs::remove_dir_all(run.path());
        }
    }
    runs.join(env::var("NEXTEST_RUN_ID").unwrap_or_else(|_| format!("{:x}", fastrand::u64(..))))
});

/// Gives this run's folder called `name`. The first test to ask fills the folder with `make`, while the others wait.
pub(crate) fn shared_folder(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let folder = RUN.join(name);
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let done = folder.with_extension("done");
    if !done.exists() {
        make(&folder);
        File::create(done).unwrap();
    }
    folder
}
