//! Reads the time that `--clock` names, as people and Ruby write it.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use regex::{Captures, Regex};

/// The pattern of a date, a time or both. The year comes first, since 01/02/2024 is ambiguous.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix) ^
        (?: (?<year>[0-9]{4}) [-/.] (?<month>[0-9]{1,2}) [-/.] (?<day>[0-9]{1,2}) (?: T | \s+ | $ ) )?
        (?: (?<hour>[0-9]{1,2}) : (?<minute>[0-9]{2}) (?: : (?<second>[0-9]{2}) (?: [.,] (?<fraction>[0-9]{1,9}) )? )?
            \s* (?<half>am|pm)? \s*
            (?<zone> Z | UTC | GMT | (?<sign>[+-]) (?<hours>[0-9]{2}) (?: :? (?<minutes>[0-5][0-9]) )? )? )? $";
    Regex::new(pattern).expect("a valid pattern")
});

/// Parses the argument of `--clock`. A date alone means its midnight, and a time alone is on the day of
/// `now`.
pub(super) fn parse(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, String> {
    let parts = PATTERN.captures(text.trim()).filter(|parts| !parts[0].is_empty()).ok_or(
        "write it with the year first, as in \"2024-01-31 23:59:59.9\" or 2024-01-31T23:59:59+01:00, \
         or give a date or a time alone",
    )?;
    let zone = offset(&parts)?.map_or_else(|| zone.clone(), TimeZone::fixed);
    let date = match number(&parts, "year") {
        Some(year) => Date::new(year, small(&parts, "month"), small(&parts, "day")),
        None => Ok(zone.to_datetime(now).date()),
    };
    let date = date.map_err(|_| "there is no such day")?;
    let local =
        zone.to_ambiguous_timestamp(date.to_datetime(time(&parts).ok_or("there is no such time of day")?));
    let name = zone.iana_name().unwrap_or("this time zone");
    match local.offset() {
        AmbiguousOffset::Fold { before, after } if parts.name("hour").is_some() => {
            let [before, after] = [before, after].map(format_offset);
            Err(format!(
                "that time comes twice in {name}. Add {before} for the first, or {after} for the second"
            ))
        }
        AmbiguousOffset::Gap { .. } if parts.name("hour").is_some() => {
            Err(format!("the clocks of {name} skip that time. Give one just before or after the change"))
        }
        _ => {
            let moment = local.compatible().ok().filter(|moment| *moment >= Timestamp::UNIX_EPOCH);
            moment.ok_or_else(|| "the clock can be set to the years 1970 to 9998".to_owned())
        }
    }
}

fn time(parts: &Captures<'_>) -> Option<Time> {
    let hour = match (small(parts, "hour"), parts.name("half")) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => {
            hour % 12 + if half.as_str().eq_ignore_ascii_case("pm") { 12 } else { 0 }
        }
        _ => return None,
    };
    let fraction = parts.name("fraction").map_or("", |digits| digits.as_str());
    Time::new(hour, small(parts, "minute"), small(parts, "second"), format!("{fraction:0<9}").parse().ok()?)
        .ok()
}

fn offset(parts: &Captures<'_>) -> Result<Option<Offset>, &'static str> {
    let sign = if parts.name("sign").is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    let minutes = i32::from(small(parts, "hours")) * 60 + i32::from(small(parts, "minutes"));
    let offset = parts.name("zone").map(|_| Offset::from_seconds(sign * minutes * 60));
    offset.transpose().map_err(|_| "there is no such offset from UTC")
}

fn format_offset(offset: Offset) -> String {
    let minutes = offset.seconds().abs() / 60;
    format!("{}{:02}:{:02}", if offset.is_negative() { '-' } else { '+' }, minutes / 60, minutes % 60)
}

fn number<T: std::str::FromStr>(parts: &Captures<'_>, name: &str) -> Option<T> {
    parts.name(name)?.as_str().parse().ok()
}

/// A captured number of up to two digits, or 0 if it was left out.
fn small(parts: &Captures<'_>, name: &str) -> i8 {
    number(parts, name).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn in_berlin(text: &str) -> Result<String, String> {
        let now = "2024-06-30T23:00:00Z".parse().unwrap();
        parse(text, &TimeZone::get("Europe/Berlin").unwrap(), now).map(|moment| moment.to_string())
    }

    #[test]
    fn reads_the_spellings_that_people_type() {
        for (text, moment) in [
            ("2024-01-31 23:59:59.9", "2024-01-31T22:59:59.9Z"),
            (" 2024/1/31  23:59 ", "2024-01-31T22:59:00Z"),
            ("2024-01-31t23:59:59,25z", "2024-01-31T23:59:59.25Z"),
            ("2024-01-31 23:59:59 -0330", "2024-02-01T03:29:59Z"),
            ("2024-01-31 23:59:59 UTC", "2024-01-31T23:59:59Z"),
            ("2024-10-27T02:30:00+02:00", "2024-10-27T00:30:00Z"),
            ("2024-02-29", "2024-02-28T23:00:00Z"),
            ("23:59:59", "2024-07-01T21:59:59Z"),
            ("12:05 AM", "2024-06-30T22:05:00Z"),
            ("11:59pm", "2024-07-01T21:59:00Z"),
        ] {
            assert_eq!(in_berlin(text).as_deref(), Ok(moment), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_ambiguous_or_impossible() {
        for (text, complaint) in [
            ("", "year first"),
            ("01/02/2024", "year first"),
            ("2024-01-31 09:00 IST", "year first"),
            ("2023-02-29", "no such day"),
            ("24:00", "no such time"),
            ("13:00 pm", "no such time"),
            ("10:00+99", "no such offset"),
            ("1969-07-20", "1970"),
            ("2024-03-31 02:30", "skip that time"),
            ("2024-10-27 02:30", "Add +02:00 for the first, or +01:00"),
        ] {
            assert!(in_berlin(text).unwrap_err().contains(complaint), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn reads_any_time_with_its_offset(microseconds in 0..8_000_000_000_000_000_i64, quarters in -48..56) {
            let moment = Timestamp::from_microsecond(microseconds).unwrap();
            let text = moment.display_with_offset(Offset::from_seconds(quarters * 900).unwrap()).to_string();
            prop_assert_eq!(in_berlin(&text), Ok(moment.to_string()));
        }
    }
}
