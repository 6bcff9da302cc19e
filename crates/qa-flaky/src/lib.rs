//! Fingerprints, flaky-test detection and scores, with no I/O.
