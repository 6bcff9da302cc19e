//! `--audit-dir s3://…`. The files are written to a local folder, and wait there until the store has them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use qa_command::{Failure, tell, unwritable};
use qa_s3::{Address, Bucket, Error, S3Settings};

use super::local;

/// The file that says where a waiting folder is to go.
const ADDRESS_FILE: &str = ".address";

pub struct Audit {
    address: Address,
    draft: PathBuf,
}

impl Audit {
    pub fn begin(address: Address) -> Result<Self, Failure> {
        let draft = outbox().join(format!(".draft-{:016x}", fastrand::u64(..)));
        local::prepare(&draft).map_err(|error| unwritable(&draft, &error))?;
        Ok(Self { address, draft })
    }

    pub fn folder(&self) -> &Path {
        &self.draft
    }

    /// Moves the files to the outbox, and sends all that waits there. Files that still wait for the same
    /// address are replaced, as they would have been in the bucket.
    pub fn send(self) -> Result<(), Failure> {
        let target = outbox_folder(&self.address, &S3Settings::from_environment());
        let submit = || -> io::Result<()> {
            if fs::read_dir(&self.draft)?.next().is_some() {
                fs::write(self.draft.join(ADDRESS_FILE), self.address.to_string())?;
                if target.exists() {
                    fs::remove_dir_all(&target)?;
                }
                fs::rename(&self.draft, &target)?;
            }
            Ok(())
        };
        submit().map_err(|error| unwritable(&target, &error))?;
        send_waiting();
        Ok(())
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.draft);
    }
}

/// Sends every folder that waits for the store of this environment, the newest first.
pub(super) fn send_waiting() {
    let access = S3Settings::from_environment();
    let labelled = fs::read_dir(outbox()).into_iter().flatten().flatten().filter_map(|entry| {
        let address = Address::parse(&fs::read_to_string(entry.path().join(ADDRESS_FILE)).ok()?).ok()??;
        (entry.path() == outbox_folder(&address, &access))
            .then_some((entry.metadata().ok()?.modified().ok()?, address))
    });
    for (_, address) in labelled.sorted_by_key(|(time, _)| std::cmp::Reverse(*time)) {
        let folder = outbox_folder(&address, &access);
        let Err(error) = upload(&folder, &address, &access) else { continue };
        tell(format_args!(
            "warning: cannot write to {address}: {error}. The files are kept in {}, to be sent with the next run's.",
            folder.display()
        ));
        // A refusal may concern one bucket, but other trouble would be the same for each.
        if !matches!(error, Error::Refused(_)) {
            break;
        }
    }
}

fn upload(folder: &Path, address: &Address, access: &S3Settings) -> Result<(), Error> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name() != ADDRESS_FILE {
            files.push((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?));
        }
    }
    Bucket::open(address, access)?.put(files).into_iter().collect::<Result<(), _>>()?;
    Ok(fs::remove_dir_all(folder)?)
}

fn outbox() -> PathBuf {
    local::home().join("audits")
}

fn outbox_folder(address: &Address, access: &S3Settings) -> PathBuf {
    outbox().join(access.folder_name(address))
}
