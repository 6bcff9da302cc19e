//! The rows and cells in which a result differs from its reference.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use crate::table::Row;

/// The time limit for aligning rows. After it, rows are paired by position.
const TIME_TO_ALIGN: Duration = Duration::from_secs(2);
/// The most digits that a float always holds exactly.
const EXACT_DIGITS: usize = 15;

/// One difference between a result and its reference. Rows and columns count from 1. A removed row has its
/// old number.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Difference {
    Added {
        row: usize,
        cells: Row,
    },
    Removed {
        row: usize,
        cells: Row,
    },
    Changed {
        row: usize,
        column: usize,
        heading: Option<String>,
        old: Option<String>,
        new: Option<String>,
        by: Option<f64>,
    },
}

pub(crate) fn between(old: &[Row], new: &[Row]) -> Vec<Difference> {
    let [old_keys, new_keys] = [old, new]
        .map(|rows| Vec::from_iter(rows.iter().map(|row| Row::from_iter(row.iter().map(|cell| key(cell))))));
    let headings = new.first().filter(|row| row.len() > 1 && row.iter().all(|cell| number(cell).is_none()));
    let deadline = Some(Instant::now() + TIME_TO_ALIGN);
    let mut differences = Vec::new();
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, deadline) {
        let (tag, olds, news) = operation.as_tag_tuple();
        let paired = if tag == DiffTag::Equal { continue } else { olds.len().min(news.len()) };
        for (from, to) in olds.clone().zip(news.clone()) {
            let columns = 0..old[from].len().max(new[to].len());
            for column in columns.filter(|&column| old_keys[from].get(column) != new_keys[to].get(column)) {
                let (old, new) = (old[from].get(column).cloned(), new[to].get(column).cloned());
                let heading = headings.filter(|_| to > 0).and_then(|headings| headings.get(column)).cloned();
                let by = old.as_deref().zip(new.as_deref()).and_then(|(old, new)| change(old, new));
                differences.push(Difference::Changed {
                    row: to + 1,
                    column: column + 1,
                    heading,
                    old,
                    new,
                    by,
                });
            }
        }
        differences.extend(
            olds.skip(paired).map(|row| Difference::Removed { row: row + 1, cells: old[row].clone() }),
        );
        differences
            .extend(news.skip(paired).map(|row| Difference::Added { row: row + 1, cells: new[row].clone() }));
    }
    differences
}

/// Strips the `r` that ends a number too long for a spreadsheet.
fn digits(cell: &str) -> &str {
    cell.trim().trim_end_matches('r')
}

fn number(cell: &str) -> Option<f64> {
    digits(cell).parse().ok().filter(|number: &f64| number.is_finite())
}

/// Normalises a cell for comparison, so that `1.0` equals `1` and `true` equals `TRUE`.
fn key(cell: &str) -> String {
    match number(cell).filter(|_| cell.bytes().filter(u8::is_ascii_digit).count() <= EXACT_DIGITS) {
        Some(number) => (number + 0.0).to_string(),
        None if ["TRUE", "FALSE"].contains(&cell) => cell.to_lowercase(),
        None => cell.to_owned(),
    }
}

/// Returns the numeric difference between two cells. Floats are rounded to six digits, beyond which the
/// difference is noise.
fn change(old: &str, new: &str) -> Option<f64> {
    let of_integers =
        || Some(digits(new).parse::<i128>().ok()?.checked_sub(digits(old).parse().ok()?)? as f64);
    let of_floats = || format!("{:.5e}", number(new)? - number(old)?).parse().ok();
    of_integers().or_else(of_floats).filter(|by| *by != 0.0 && by.is_finite())
}
