//! Runs and artifacts in an S3 bucket.
