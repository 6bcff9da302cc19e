//! What a file says about one run, whatever its format. The results themselves are passed on as they are read.

use std::ops::Range;

use jiff::Timestamp;
use qa_tapj::{Event, Final, Suite};

use crate::problem::ParseError;

/// Takes each event between a suite's start and its end, with the index of its report in the file.
pub(crate) type OnEvent<'a> = &'a mut dyn FnMut(usize, Event);

#[derive(Default)]
pub(crate) struct ParsedReport {
    /// The suite. Its `run` is empty unless qa wrote the file, and its `start` is 1970 unless the file gives
    /// one.
    pub(crate) suite: Suite,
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
}
