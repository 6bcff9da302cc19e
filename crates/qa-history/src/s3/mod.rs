//! Archives and audit files in S3.

pub(crate) mod audit;
pub(crate) mod cache;
mod local;
