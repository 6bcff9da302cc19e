//! A fingerprint of the code under test.
