//! The value of `--archive`, which is a switch, a folder and an S3 address in one.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use crate::exit::Failure;
use crate::home;
use crate::s3::{self, Shared};

#[derive(Clone, Debug, Default)]
pub(super) enum ArchivePlace {
    #[default]
    Usual,
    /// An address is not checked yet, since clap would repeat a wrong one with any password in it.
    Named(PathBuf),
    Nowhere,
}

impl FromStr for ArchivePlace {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "" | "true" | "yes" | "on" | "1" => Self::Usual,
            "false" | "no" | "off" | "0" => Self::Nowhere,
            _ => Self::Named(text.into()),
        })
    }
}

impl ArchivePlace {
    /// The archive's folder, and the bucket that it is a cache of, if any.
    pub(super) fn resolve(self) -> Result<(Option<PathBuf>, Option<Shared>), Failure> {
        Ok(match self {
            Self::Usual => (Some(home::HOME.into()), None),
            Self::Named(name) => match s3::parse("--archive", &name)?.map(Shared::new) {
                Some(shared) => (Some(shared.folder().to_owned()), Some(shared)),
                None => (Some(name), None),
            },
            Self::Nowhere => (None, None),
        })
    }
}
