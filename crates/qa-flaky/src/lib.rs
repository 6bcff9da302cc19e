//! Fingerprints, flaky-test detection and scores, with no I/O.

mod fingerprint;

pub use fingerprint::{fingerprint, parse_frame};
