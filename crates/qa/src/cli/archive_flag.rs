//! The value of `--archive`, which is a switch, a folder and an S3 address in one.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use qa_command::{Failure, HOME};
use qa_history::{ArchiveLocation, S3Cache, parse_s3_address};

#[derive(Clone, Debug, Default)]
pub(crate) enum ArchiveFlag {
    #[default]
    Usual,
    /// A folder or an S3 address. An address is not checked yet, since clap would repeat a wrong one with
    /// any password in it.
    Named(PathBuf),
    Nowhere,
}

impl FromStr for ArchiveFlag {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "" | "true" | "yes" | "on" | "1" => Self::Usual,
            "false" | "no" | "off" | "0" => Self::Nowhere,
            _ => Self::Named(text.into()),
        })
    }
}

impl ArchiveFlag {
    /// Returns the archive's folder, and the bucket that it is a cache of, if any.
    pub(crate) fn resolve(self) -> Result<(Option<ArchiveLocation>, Option<S3Cache>), Failure> {
        let local = |folder| Some(ArchiveLocation { folder, address: None });
        Ok(match self {
            Self::Usual => (local(HOME.into()), None),
            Self::Named(name) => match parse_s3_address("--archive", &name)?.map(S3Cache::new) {
                Some(cache) => (Some(cache.location()), Some(cache)),
                None => (local(name), None),
            },
            Self::Nowhere => (None, None),
        })
    }
}
