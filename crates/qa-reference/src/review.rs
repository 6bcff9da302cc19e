//! Compares pending results with their references, and accepts them.

use std::fs;

use qa_command::Failure;
use serde::Serialize;

use crate::differences::{self, Difference};
use crate::pending::{self, PendingResult};
use crate::table;

/// How one pending result differs from its reference.
#[derive(Serialize)]
pub struct Review {
    pub name: String,
    pub file: String,
    pub status: ReviewStatus,
    pub accepted: bool,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewStatus {
    New,
    Changed,
    /// The reference has changed since the result was saved.
    Stale,
}

/// Reviews the pending results that `names` pick and, unless this is a dry run, makes them the references.
/// The inner result tells whether every file could be replaced; the reviews hold even if one could not.
pub fn accept(names: &[String], dry_run: bool) -> Result<(Vec<Review>, Result<(), Failure>), Failure> {
    let pending = pending::find(names)?;
    // All are read before any is moved, so that one which cannot be read leaves everything as it was.
    let mut reviews = pending.iter().map(review).collect::<Result<Vec<_>, _>>()?;
    let mut moved = Ok(());
    for (one, review) in pending.iter().zip(&mut reviews) {
        if moved.is_ok() && !dry_run && review.status != ReviewStatus::Stale {
            moved = fs::rename(&one.result, &one.reference)
                .map_err(|error| Failure::unable(format!("cannot replace {}: {error}", review.file)));
            review.accepted = moved.is_ok();
        }
    }
    Ok((reviews, moved))
}

fn review(pending: &PendingResult) -> Result<Review, Failure> {
    let status = match pending.reference.exists() {
        false => ReviewStatus::New,
        true if pending.is_stale() => ReviewStatus::Stale,
        true => ReviewStatus::Changed,
    };
    let old = if status == ReviewStatus::New { Vec::new() } else { table::read(&pending.reference)? };
    let differences = differences::between(&old, &table::read(&pending.result)?);
    Ok(Review {
        name: pending.name.clone(),
        file: pending.reference.display().to_string(),
        status,
        accepted: false,
        differences,
    })
}
