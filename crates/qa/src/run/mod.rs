//! What the commands that run tests share: their flags, the configuration made from them, and their outputs.

mod artifact;
mod coderef;
pub(crate) mod config;
mod coverage;
mod coverage_table;
pub(crate) mod flags;
pub(crate) mod outputs;
pub(crate) mod request;
pub(crate) mod role;
