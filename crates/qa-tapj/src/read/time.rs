//! Parses the formats of timestamp that test reports use.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;

const FORMATS: [&str; 3] = ["%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S", "%a %b %e %H:%M:%S %Y"];

/// Parses ISO 8601, RFC 2822, Ruby's `Time#to_s`, another plain date and time, or seconds or milliseconds
/// since 1970. A time without a zone is local. A text that could mean two days gives `None`.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    if let Ok(number) = text.parse::<f64>()
        && (1e9..1e13).contains(&number)
    {
        let milliseconds = if number < 1e10 { number * 1e3 } else { number };
        return Timestamp::from_millisecond(milliseconds as i64).ok();
    }
    if let Ok(zoned) = rfc2822::parse(text) {
        return Some(zoned.timestamp());
    }
    let iso = text.replace('/', "-").replace(" UTC", "Z").replace(" GMT", "Z");
    let ruby = || strtime::parse("%Y-%m-%d %H:%M:%S%.f %z", &iso).and_then(|time| time.to_timestamp());
    iso.parse().or_else(|_| ruby()).ok().or_else(|| {
        let mut parsed = FORMATS.iter().filter_map(|format| DateTime::strptime(format, text).ok());
        let local = iso.parse().ok().or_else(|| parsed.next())?;
        Some(TimeZone::system().to_zoned(local).ok()?.timestamp())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        for text in [
            "2022-12-03T23:10:07Z",
            "2022-12-04T01:10:07+02:00",
            "2022-12-04 01:10:07 +0200",
            "2022/12/03 23:10:07 UTC",
            "Sat, 03 Dec 2022 23:10:07 GMT",
            "1670109007",
            "1670109007000",
        ] {
            assert_eq!(parse_timestamp(text).map(Timestamp::as_second), Some(1_670_109_007), "{text}");
        }
    }

    #[test]
    fn a_time_without_a_zone_is_local() {
        let moment = parse_timestamp("2014-01-27 11:27:07").unwrap();
        assert_eq!(moment.to_zoned(TimeZone::system()).datetime().to_string(), "2014-01-27T11:27:07");
        for text in ["27.01.2014 11:27:07", "27 Jan 2014 11:27:07", "Mon Jan 27 11:27:07 2014"] {
            assert_eq!(parse_timestamp(text), Some(moment), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_not_guessed() {
        assert_eq!(parse_timestamp("01/02/2024 10:00:00"), None);
    }
}
