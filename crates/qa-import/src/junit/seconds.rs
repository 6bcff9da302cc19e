//! Parses durations as reports write them, often in their machine's locale.

use std::sync::LazyLock;

use qa_flaky::pattern;
use regex::Regex;

/// What the comma in `1,234` means in one file.
#[derive(Clone, Copy)]
pub(super) enum Notation {
    Thousands,
    Decimal,
}

impl Notation {
    /// Detects the notation of `document`. It is `Thousands`, as Surefire writes, unless some time in the
    /// file can only have a decimal comma.
    pub(super) fn of(document: &str) -> Self {
        static DECIMAL_COMMA: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"time=["'](0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,})|[0-9]+\.[0-9.]+,[0-9]+)["']"#)
        });
        if DECIMAL_COMMA.is_match(document) { Self::Decimal } else { Self::Thousands }
    }

    pub(super) fn seconds(self, text: &str) -> Option<f64> {
        const MAX_SECONDS: f64 = 1e9;
        let mut number = text.trim_end_matches('s').replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], "");
        let comma_is_decimal = match (number.rfind(','), number.rfind('.')) {
            (Some(comma), Some(point)) => comma > point,
            (Some(comma), None) => matches!(self, Self::Decimal) && number.find(',') == Some(comma),
            (None, _) => false,
        };
        number = if comma_is_decimal {
            number.replace('.', "").replace(',', ".")
        } else {
            number.replace(',', "")
        };
        // A clock that was set back or stubbed gives a negative time.
        number.parse().ok().filter(|seconds| *seconds < MAX_SECONDS).map(|seconds: f64| seconds.max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locales_agree() {
        for text in ["1234.5", "1,234.5", "1.234,5", "1 234,5", "1'234.50", "1234,5", "1.2345e3", "1234.5s"] {
            let notation = Notation::of(&format!("time='{}'", text.replace(' ', "")));
            assert_eq!(notation.seconds(text), Some(1234.5), "{text}");
        }
    }

    #[test]
    fn the_rest_of_the_file_settles_a_lone_comma() {
        assert_eq!(Notation::of(r#"time="1,234" time="0.5""#).seconds("1,234"), Some(1234.0));
        assert_eq!(Notation::of(r#"time="1,234" time="0,500""#).seconds("1,234"), Some(1.234));
    }

    #[test]
    fn what_is_no_duration_is_refused() {
        for text in ["NaN", "inf", "1e300", "soon"] {
            assert_eq!(Notation::Thousands.seconds(text), None, "{text}");
        }
    }
}
