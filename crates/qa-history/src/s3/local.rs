//! The local folder that holds what comes from S3 or is bound for it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use qa_command::{HOME, prepare_folder};

pub(super) fn home() -> PathBuf {
    Path::new(HOME).join("s3")
}

pub(super) fn prepare(folder: &Path) -> io::Result<()> {
    prepare_folder(Path::new(HOME)).and_then(|()| fs::create_dir_all(folder))
}
