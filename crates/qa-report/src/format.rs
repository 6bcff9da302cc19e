//! Numbers and times as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Formats a number and its noun: `1 run`, `2 runs`.
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Formats a share as a percentage, with no sign. Only exactly 0 and 1 give `0` and `100`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        ..=0.0 => "0".into(),
        ..0.01 => "<0.01".into(),
        tiny @ ..0.095 => format!("{tiny:.2}"),
        small @ ..0.95 => format!("{small:.1}"),
        most @ 99.5..100.0 => format!("{:.1}", most.min(99.9)),
        other => format!("{other:.0}"),
    }
}

/// Formats a measured time with minutes as the largest unit: `120ms`, `1.5s`, `75m 00s`.
pub fn duration_in_minutes(seconds: f64) -> String {
    match seconds {
        ..0.001 => "<1ms".into(),
        ..0.9995 => format!("{:.0}ms", seconds * 1000.0),
        ..59.95 => format!("{seconds:.1}s"),
        _ => format!("{}m {:02}s", seconds.round() as u64 / 60, seconds.round() as u64 % 60),
    }
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

pub fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned(TimeZone::system()).strftime("%F %R").to_string()
}

/// Shortens the digests in an id or coderef, as git does, and leaves its words alone.
pub fn short(name: &str) -> String {
    let pieces = name.split_inclusive(|character: char| !character.is_ascii_hexdigit()).map(|piece| {
        let digits = piece.bytes().take_while(u8::is_ascii_hexdigit).count();
        if digits > 12 { format!("{}{}", &piece[..8], &piece[digits..]) } else { piece.to_owned() }
    });
    pieces.collect()
}

/// Formats a number with thousands separators: `12,345`.
pub(crate) fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// Formats a time that is counting up or down.
pub(crate) fn clock(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn location(file: Option<&str>, line: Option<u32>) -> Option<String> {
    file.map(|file| line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")))
}

/// Formats a number with thousands separators and its noun: `1 test`, `12,345 tests`.
pub(crate) fn grouped_count(value: u64, noun: &str) -> String {
    count(number(value), noun)
}

/// Formats a measured time, in hours if it is that long: `120ms`, `1.5s`, `2m 05s`, `1h 15m`.
pub(crate) fn duration(seconds: f64) -> String {
    if seconds.round() < 3600.0 { duration_in_minutes(seconds) } else { clock(seconds.round() as u64) }
}
