//! One run's results as a file gives them, whatever its format.

use std::ops::Range;

use jiff::Timestamp;
use qa_tapj::{Event, Final, Suite, Test};

use crate::problem::ParseError;

#[derive(Default)]
pub(crate) struct ParsedReport {
    /// The suite. Its `run` is empty unless qa wrote the file, and its `start` is 1970 unless the file gives
    /// one.
    pub(crate) suite: Suite,
    /// The events between the suite's start and its end.
    pub(crate) events: Vec<Event>,
    /// The run's end, which a run that was cut short lacks.
    pub(crate) end: Option<Final>,
    /// The report's position in the file's text.
    pub(crate) span: Range<usize>,
    /// The first value that was not understood.
    pub(crate) warning: Option<ParseError>,
}

impl ParsedReport {
    pub(crate) fn has_own_time(&self) -> bool {
        self.suite.start > Timestamp::UNIX_EPOCH
    }

    pub(crate) fn tests_mut(&mut self) -> impl Iterator<Item = &mut Test> {
        self.events.iter_mut().filter_map(|event| match event {
            Event::TestFinished(test) => Some(&mut **test),
            _ => None,
        })
    }
}
