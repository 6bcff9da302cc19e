//! `.qa/`, the folder in a project where qa keeps its own files.

use std::path::Path;
use std::{fs, io};

pub const HOME: &str = ".qa";

/// Creates a folder for qa's files, which ignores itself in git. One that holds anything is left as it is.
pub fn prepare_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    if fs::read_dir(folder)?.next().is_none() {
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(())
}
