//! The state of reading one JUnit XML document.

use qa_tapj::Final;

use super::seconds::Notation;
use super::xml::{Element, Xml};
use crate::report::{OnEvent, ParsedReport};

pub(super) struct Parser<'a> {
    pub(super) xml: Xml<'a>,
    pub(super) notation: Notation,
    pub(super) report: ParsedReport,
    pub(super) on_event: OnEvent<'a>,
    /// The totals so far. Their time is when the latest test ended, had the tests run one after another.
    pub(super) end: Final,
    /// The names of the suites around the element being read.
    pub(super) suites: Vec<String>,
}

impl Parser<'_> {
    pub(super) fn duration(&mut self, element: &Element) -> f64 {
        let Some(text) = element.get("time") else { return 0.0 };
        self.notation.seconds(text).unwrap_or_else(|| {
            self.warn(element, || format!("the time {text:?} is not a number of seconds, so it counts as 0"));
            0.0
        })
    }

    pub(super) fn warn(&mut self, element: &Element, cause: impl FnOnce() -> String) {
        self.report.warning.get_or_insert_with(|| self.xml.error_at(element, cause()));
    }
}
