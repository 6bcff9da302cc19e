//! `--audit-dir s3://…`. The files are written to a local folder, and wait there until the store has them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use qa_store::{Access, Address, Bucket, Error};

use crate::exit::{self, Failure};

/// The file that says where a waiting folder is to go.
const LABEL: &str = ".address";

pub(crate) struct Audit {
    address: Address,
    draft: PathBuf,
}

impl Audit {
    pub(crate) fn begin(address: Address) -> Result<Self, Failure> {
        let draft = waiting_room().join(format!(".draft-{:016x}", fastrand::u64(..)));
        super::prepare(&draft)
            .map_err(|error| Failure::unable(format!("cannot write {}: {error}", draft.display())))?;
        Ok(Self { address, draft })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.draft
    }

    /// Files that still wait for the same address are replaced, as they would have been in the bucket.
    pub(crate) fn send(self) -> Result<(), Failure> {
        let place = place(&self.address, &Access::from_environment());
        let submit = || -> io::Result<()> {
            if fs::read_dir(&self.draft)?.next().is_some() {
                fs::write(self.draft.join(LABEL), self.address.to_string())?;
                place.exists().then(|| fs::remove_dir_all(&place)).transpose()?;
                fs::rename(&self.draft, &place)?;
            }
            Ok(())
        };
        submit().map_err(|error| Failure::unable(format!("cannot write {}: {error}", place.display())))?;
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
    let access = Access::from_environment();
    let labelled = fs::read_dir(waiting_room()).into_iter().flatten().flatten().filter_map(|entry| {
        let address = Address::parse(&fs::read_to_string(entry.path().join(LABEL)).ok()?).ok()??;
        (entry.path() == place(&address, &access))
            .then_some((entry.metadata().ok()?.modified().ok()?, address))
    });
    let mut waiting: Vec<_> = labelled.collect();
    waiting.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    for (_, address) in waiting {
        let folder = place(&address, &access);
        let Err(error) = upload(&folder, &address, &access) else { continue };
        exit::tell(format_args!(
            "warning: cannot write to {address}: {error}. The files are kept in {}, to be sent with the next run's.",
            folder.display()
        ));
        // A refusal may concern one bucket, but other trouble would be the same for each.
        if !matches!(error, Error::Refused(_)) {
            break;
        }
    }
}

fn upload(folder: &Path, address: &Address, access: &Access) -> Result<(), Error> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name() != LABEL {
            files.push((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?));
        }
    }
    Bucket::open(address, access)?.put(files).into_iter().collect::<Result<(), _>>()?;
    Ok(fs::remove_dir_all(folder)?)
}

fn waiting_room() -> PathBuf {
    super::home().join("audits")
}

fn place(address: &Address, access: &Access) -> PathBuf {
    waiting_room().join(access.folder_name(address))
}
