//! Lengths of time in flags.

use std::time::Duration;

/// Parses a number of seconds, up to a year.
pub(crate) fn seconds(text: &str) -> Result<f64, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    let number = text.strip_suffix('s').unwrap_or(text).trim().parse().ok();
    let is_sane = |number: &f64| Duration::try_from_secs_f64(*number).is_ok_and(|time| time <= YEAR);
    number.filter(is_sane).ok_or("expected a number of seconds, such as 30 or 0.5")
}
