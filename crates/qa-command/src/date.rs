//! Dates as people type them.

use jiff::civil::Date;

/// Parses a date in any spelling that cannot be misread. `01/02/2026` can be, so it is refused.
pub fn parse_date(text: &str) -> Option<Date> {
    let spellings = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y"];
    let spelled = spellings.into_iter().filter_map(|spelling| Date::strptime(spelling, text).ok());
    text.parse().into_iter().chain(spelled).find(|date: &Date| date.year() >= 1000)
}
