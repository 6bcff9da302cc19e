//! The value of `--archive`, which is a switch and a folder in one.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use crate::home;

#[derive(Clone, Debug, Default)]
pub(super) enum ArchivePlace {
    #[default]
    Usual,
    Folder(PathBuf),
    Nowhere,
}

impl FromStr for ArchivePlace {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "" | "true" | "yes" | "on" | "1" => Self::Usual,
            "false" | "no" | "off" | "0" => Self::Nowhere,
            _ => Self::Folder(text.into()),
        })
    }
}

impl ArchivePlace {
    pub(super) fn into_folder(self) -> Option<PathBuf> {
        match self {
            Self::Usual => Some(home::HOME.into()),
            Self::Folder(folder) => Some(folder),
            Self::Nowhere => None,
        }
    }
}
