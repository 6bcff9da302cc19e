//! A finding with its names looked up, as every format shows it.

use jiff::Timestamp;
use qa_flaky::{Finding, Mark, Occurrence, Role, Verdict};
use qa_tapj::Fingerprint;
use serde::Serialize;

use super::Survey;
use crate::exit::Failure;
use crate::history::Named;
use crate::history::view::{CYAN, DIM, RED, Span, YELLOW, percent};

const PASSED: char = '.';
const REAL: char = 'x';
const INCIDENT: char = '!';
/// Stands for every fingerprint after the 26th.
const FURTHER: char = '#';

#[derive(Serialize)]
pub(super) struct Entry<F = Cause> {
    pub(super) rank: u32,
    pub(super) verdict: &'static str,
    #[serde(flatten)]
    pub(super) test: Named,
    pub(super) runs: u32,
    pub(super) failures: u32,
    pub(super) rate: f64,
    pub(super) interval: (f64, f64),
    pub(super) runs_to_reproduce: Option<u32>,
    pub(super) runs_spoiled: u32,
    pub(super) real_failures: u32,
    pub(super) streak: u32,
    /// What a known flake's rate was, before the streak that makes it broken.
    pub(super) rate_before_streak: Option<f64>,
    pub(super) priority: f64,
    #[serde(flatten)]
    pub(super) seen: Seen,
    /// Oldest first.
    pub(super) outcomes: String,
    pub(super) fingerprints: Vec<F>,
}

#[derive(Serialize)]
pub(super) struct Cause {
    pub(super) letter: char,
    pub(super) digest: Fingerprint,
    pub(super) class: String,
    pub(super) source: Option<String>,
    pub(super) count: u32,
    #[serde(skip)]
    pub(super) message: String,
}

#[derive(Serialize)]
pub(super) struct Seen {
    pub(super) first_seen: Timestamp,
    pub(super) last_seen: Timestamp,
}

impl Seen {
    pub(super) fn of(survey: &Survey, occurrences: impl Iterator<Item = Occurrence>) -> Self {
        let never = Self { first_seen: Timestamp::MAX, last_seen: Timestamp::MIN };
        occurrences.map(|occurrence| survey.history.runs[occurrence.run].start).fold(never, |seen, time| {
            Self { first_seen: seen.first_seen.min(time), last_seen: seen.last_seen.max(time) }
        })
    }
}

impl<F> Entry<F> {
    /// `elaborate` makes what is to be said of each fingerprint.
    pub(super) fn new(
        survey: &Survey,
        (rank, finding): (u32, &Finding),
        elaborate: impl Fn(Cause, &[Occurrence]) -> Result<F, Failure>,
    ) -> Result<Self, Failure> {
        let fingerprints = finding.buckets.iter().enumerate().map(|(index, bucket)| {
            let qa_archive::Sighting { digest, class, source, message } =
                survey.archive.sighting(bucket.cause)?;
            let count = bucket.occurrences.len() as u32;
            elaborate(
                Cause { letter: letter(index), digest, class, source, count, message },
                &bucket.occurrences,
            )
        });
        let symbol = |mark: &Mark| match mark {
            Mark::Passed => PASSED,
            Mark::Failed(_, Role::Incident) => INCIDENT,
            Mark::Failed(failure, _) => {
                finding.buckets.iter().position(|bucket| bucket.cause == failure.cause).map_or(REAL, letter)
            }
        };
        Ok(Self {
            rank,
            verdict: if finding.verdict == Verdict::Flaky { "flaky" } else { "broken" },
            test: survey.archive.describe(finding.test)?.into(),
            runs: finding.rate.runs,
            failures: finding.rate.failures,
            rate: finding.rate.value(),
            interval: finding.rate.interval(),
            runs_to_reproduce: finding.rate.runs_to_reproduce(),
            runs_spoiled: finding.spoiled,
            real_failures: finding.real_failures,
            streak: finding.streak,
            rate_before_streak: match finding.verdict {
                Verdict::BrokenFlake { before } => Some(before.value()),
                Verdict::Flaky | Verdict::Broken => None,
            },
            priority: finding.priority,
            seen: Seen::of(survey, finding.occurrences()),
            outcomes: finding.recent.iter().map(symbol).collect(),
            fingerprints: fingerprints.collect::<Result<_, _>>()?,
        })
    }

    /// Its last outcomes, at most `width` of them.
    pub(super) fn strip(&self, width: usize) -> impl Iterator<Item = Span> {
        self.outcomes[self.outcomes.len().saturating_sub(width)..].chars().map(mark)
    }

    /// `10% (4–23%)`
    pub(super) fn rate_in_words(&self) -> String {
        format!("{}% ({}–{}%)", percent(self.rate), percent(self.interval.0), percent(self.interval.1))
    }

    pub(super) fn streak_in_words(&self) -> String {
        let streak = match self.streak {
            1 => "failed its last run".to_owned(),
            streak => format!("failed {streak} times in a row"),
        };
        self.rate_before_streak.iter().fold(streak, |streak, &rate| match rate {
            0.0 => format!("{streak}, and never before"),
            _ => format!("{streak}, too many for a flake of {}%", percent(rate)),
        })
    }
}

impl Cause {
    /// The line that raised it or, where that is not known, its message.
    pub(super) fn gist(&self) -> &str {
        self.source.as_deref().unwrap_or(&self.message)
    }
}

fn letter(index: usize) -> char {
    ('A'..='Z').nth(index).unwrap_or(FURTHER)
}

pub(super) fn mark(symbol: char) -> Span {
    match symbol {
        PASSED => (DIM, "·".into()),
        INCIDENT => (CYAN, symbol.into()),
        REAL => (YELLOW, symbol.into()),
        _ => (RED.bold(), symbol.into()),
    }
}

/// Explains the symbols that these outcomes use.
pub(super) fn legend(outcomes: &str) -> String {
    let extras = [(REAL, ", x a real failure"), (INCIDENT, ", ! an incident")];
    let extras: String =
        extras.iter().filter(|(symbol, _)| outcomes.contains(*symbol)).map(|extra| extra.1).collect();
    format!("Oldest to newest: · a pass, a letter for each way of failing{extras}. Rates have 95% intervals.")
}
