//! The flags that choose which runs `qa flaky` looks at.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use qa_archive::{Archive, Selection};

use crate::exit::Failure;
use crate::history::quote;
use crate::history::view::count;

const USUAL_DAYS: u32 = 7;

#[derive(clap::Args)]
pub(super) struct Window {
    /// How many days to look at
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL_DAYS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    days_back: u32,
    /// The last day to look at, as YYYY-MM-DD in local time [default: today]
    #[arg(long, global = true, value_name = "DATE", value_parser = date)]
    until_date: Option<Date>,
    /// Look only at the runs with this label
    #[arg(long, global = true, value_name = "LABEL")]
    suite_label: Option<String>,
}

impl Default for Window {
    fn default() -> Self {
        Self { days_back: USUAL_DAYS, until_date: None, suite_label: None }
    }
}

impl Window {
    pub(super) fn selection(&self) -> Selection {
        let since = self.end().checked_sub(SignedDuration::from_hours(24 * i64::from(self.days_back))).ok();
        // With no date there is no end, since a build server's clock may be ahead of this one.
        let until = self.until_date.map(|_| self.end());
        Selection { since, until, label: self.suite_label.clone(), rounds: None }
    }

    fn end(&self) -> Timestamp {
        let Some(date) = self.until_date else { return Timestamp::now() };
        let midnight = date.tomorrow().and_then(|date| date.to_zoned(TimeZone::system()));
        midnight.map_or(Timestamp::MAX, |midnight| midnight.timestamp())
    }

    /// Says that there are older runs, if there are, and how to see them.
    pub(super) fn older_runs(&self, archive: &Archive) -> Result<Option<String>, Failure> {
        let Selection { since: Some(since), label, .. } = self.selection() else { return Ok(None) };
        let (older, first) =
            archive.count(&Selection { until: Some(since), label, ..Selection::default() })?;
        Ok(first.map(|first| {
            let days = self.end().duration_since(first).as_hours() / 24 + 1;
            format!("The archive also has {}; --days-back {days} takes in all.", count(older, "older run"))
        }))
    }

    pub(super) fn describe(&self) -> String {
        let days = count(self.days_back, "day");
        let time = match self.until_date {
            Some(date) => format!("the {days} to {date}"),
            None => format!("the last {}", days.trim_start_matches("1 ")),
        };
        self.suite_label.iter().fold(time, |time, label| format!("{time} with the label {label}"))
    }

    /// The flags that give this window, each after a space.
    pub(super) fn flags(&self) -> String {
        let flags = [
            (self.days_back != USUAL_DAYS).then(|| format!(" --days-back {}", self.days_back)),
            self.until_date.map(|date| format!(" --until-date {date}")),
            self.suite_label.as_ref().map(|label| format!(" --suite-label={}", quote(label))),
        ];
        flags.into_iter().flatten().collect()
    }
}

/// Takes the spellings that cannot be misread, which 01/02/2026 can.
fn date(text: &str) -> Result<Date, &'static str> {
    let text = text.trim();
    let spellings = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y"];
    let spelled = spellings.into_iter().filter_map(|spelling| Date::strptime(spelling, text).ok());
    let mut readings = text.parse().into_iter().chain(spelled);
    readings.find(|date: &Date| date.year() >= 1000).ok_or("write a date as YYYY-MM-DD, such as 2026-01-31")
}
