//! Many machines with no queue: shards, and history and artifacts in S3.

mod audit;
mod history;
mod s3;
mod shards;
#[path = "../support/mod.rs"]
mod support;
mod trouble;
