//! The one word at the top of the page. Only a whole run in which tests passed is green.

use qa_tapj::{Ending, Final};
use serde::Serialize;

use crate::results::{Results, State};

#[derive(Serialize)]
pub(crate) struct Verdict {
    tone: Tone,
    pub(crate) word: &'static str,
    caveat: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Tone {
    Green,
    Red,
    Grey,
}

impl Verdict {
    pub(crate) fn of(results: &Results, end: Option<&Final>) -> Self {
        let Some(end) = end else {
            let caveat = "This run has no end on record: qa was killed, or it is still going on.";
            return Self { tone: Tone::Red, word: "Cut short", caveat: Some(caveat.to_owned()) };
        };
        let failures = results.count(State::Failed) + results.count(State::Error);
        let passes = results.count(State::Passed) + results.count(State::Flaky);
        let is_green = end.is_green() && failures == 0;
        let (tone, word) = match end.ending {
            Ending::Interrupted => (Tone::Red, "Interrupted"),
            Ending::Aborted => (Tone::Red, "Aborted"),
            _ if results.is_empty() => (if is_green { Tone::Grey } else { Tone::Red }, "No tests ran"),
            _ if !is_green => (Tone::Red, "Failed"),
            _ if passes == 0 => (Tone::Grey, "Nothing passed or failed"),
            _ => (Tone::Green, "Passed"),
        };
        Self { tone, word, caveat: qa_report::caveat(end) }
    }
}
