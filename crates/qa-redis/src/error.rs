//! Why a build cannot be reached or trusted. No message holds a password.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's mistake: a wrong address, password or certificate.
    #[error("{0}")]
    Usage(String),
    #[error("Redis at {address} has not answered for {seconds} s: {cause}")]
    Unreachable { address: String, seconds: u64, cause: String },
    #[error(
        "the queue of build {build} is lost: Redis at {address} {how}. It may have restarted without \
         persistence, or evicted keys. Run the build again under a new id."
    )]
    Lost { build: String, address: String, how: String },
    #[error("Redis at {address} cannot hold a build: {cause}")]
    Unfit { address: String, cause: String },
}
