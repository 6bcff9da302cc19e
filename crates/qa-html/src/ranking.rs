//! The flaky and broken tests in the archive, as the page lists them.

use jiff::Timestamp;
use qa_flaky::Diagnosis;
use qa_tapj::{Attempt, TestKey};
use serde::Serialize;
use serde_json::{Value, json};

use crate::allowance::Allowance;
use crate::attempt::Depth;
use crate::text;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ranking {
    /// Such as `40 runs from the last 7 days`.
    pub scope: String,
    /// Whether any test ran twice on the same code.
    pub has_evidence: bool,
    /// What limits the findings.
    pub remarks: Vec<String>,
    /// How many there are of each, listed or not.
    pub flaky: usize,
    pub broken: usize,
    pub suspects: Vec<Suspect>,
}

/// A flaky or broken test.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suspect {
    pub rank: u32,
    pub is_broken: bool,
    pub key: TestKey,
    pub name: String,
    pub location: Option<String>,
    pub runs: u32,
    pub failures: u32,
    /// The rate and its interval as percentages, without the sign.
    pub rate: String,
    pub interval: [String; 2],
    pub runs_spoiled: u32,
    /// In words, if it is failing now.
    pub streak: Option<String>,
    pub last_seen: Timestamp,
    /// Oldest first: `.` a pass, `x` a real failure, `!` an incident, else the letter of a way.
    pub outcomes: String,
    pub diagnosis: Option<Diagnosis>,
    /// What each is for, and the command.
    #[serde(skip)]
    pub commands: Vec<(&'static str, String)>,
    pub ways: Vec<Way>,
    pub more_ways: usize,
}

/// One way in which a test fails.
#[derive(Default, Serialize)]
pub struct Way {
    pub letter: char,
    pub class: String,
    pub count: u32,
    /// The number of the run that the example is from.
    pub run: u32,
    #[serde(skip)]
    pub example: Attempt,
}

impl Ranking {
    pub(crate) fn to_value(&self) -> Value {
        let [mut full, mut brief] = [2, 1].map(Allowance::megabytes);
        let mut value = text::throughout(json!(self));
        for (index, suspect) in self.suspects.iter().enumerate() {
            let shown = &mut value["suspects"][index];
            let commands = suspect.commands.iter();
            shown["commands"] =
                commands.filter_map(|(purpose, line)| Some(json!([purpose, text::command(line)?]))).collect();
            for (index, Way { example, .. }) in suspect.ways.iter().enumerate() {
                let whole = full.admit(|| Depth::FULL.attempt(example));
                shown["ways"][index]["example"] =
                    whole.or_else(|| brief.admit(|| Depth::BRIEF.attempt(example))).into();
            }
        }
        value
    }
}
