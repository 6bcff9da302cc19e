//! The SQLite archive of every outcome.
