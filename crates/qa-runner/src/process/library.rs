//! Puts the embedded Ruby source on disk, at a path that stays the same from run to run, so that it
//! can be loaded from the compile cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use include_dir::{Dir, File, include_dir};
use nix::unistd::getuid;
use tempfile::NamedTempFile;

static RUBY: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../ruby/lib");

/// Writes whatever is missing or differs, each file at once, as other runs may be reading them.
pub(super) fn install() -> io::Result<PathBuf> {
    let files = files_in(&RUBY);
    let folder =
        users_folder("ruby", files.iter().map(|file| (file.path(), file.contents())).collect::<Vec<_>>())?;
    for file in files {
        let path = folder.join(file.path());
        if !fs::read(&path).is_ok_and(|found| found == file.contents()) {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut draft = NamedTempFile::new_in(&folder)?;
            draft.write_all(file.contents())?;
            draft.persist(path)?;
        }
    }
    Ok(folder)
}

fn files_in(folder: &'static Dir<'_>) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files_in)).collect()
}

/// A folder for `subject` that all of this user's runs share. Ruby loads files from it, so it must be
/// theirs alone. An editor and a shell may not agree on TMPDIR, so that is the second choice.
pub(crate) fn users_folder(kind: &str, subject: impl Hash) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    let within = |temporary: &Path| {
        let users = temporary.canonicalize()?.join(format!("qa-workers-{}", getuid()));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&users)?;
        if fs::symlink_metadata(&users)?.uid() != getuid().as_raw() {
            return Err(io::Error::other(format!("{} belongs to another user", users.display())));
        }
        let folder = users.join(format!("{kind}-{:016x}", hasher.finish()));
        fs::create_dir_all(&folder).map(|()| folder)
    };
    within(Path::new("/tmp")).or_else(|_| within(&env::temp_dir()))
}
