//! The conditions that qa can impose on a run: `--clock`, `--sandbox` and `--stress`.

mod clock;
mod sandbox;
mod stress;
