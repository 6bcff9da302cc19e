//! What `repro`, `diagnose` and `verify` share: one way in which a test failed, and the means to run it again.

mod bench;
mod hunt;
mod judge;
mod spinner;
mod words;

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use qa_archive::{Failed, Selection, Sighting};
use qa_flaky::experiment::Setup;
use qa_flaky::{Diagnosis, Rate, TestNumber, Verdict};
use qa_runner::Config;
use qa_tapj::{Attempt, Kind, TestKey};

pub(super) use self::bench::Workbench;
pub(super) use self::hunt::{Hunt, Quarry};
pub(super) use self::words::{chart, describe, evidence, heading};
use super::Survey;
use super::subject::Subject;
use crate::exit::{Exit, Failure};
use crate::history::record::Record;
use crate::history::rerun::{self, Code};
use crate::history::view::{Format, short};
use crate::history::{Named, quote, suggest};

/// The exit status with which `git bisect run` skips a commit.
pub(super) const CANNOT_TELL: Exit = Exit(125);
/// How many of the runs in which it failed are looked into.
const RUNS_STUDIED: usize = 5;
const MOST_NEIGHBOURS: usize = 100;

/// The arguments that choose a failure and bound the time.
#[derive(clap::Args)]
pub(super) struct Choice {
    /// A rank, an id, FILE:LINE, or part of a name
    test: String,
    /// Which way of failing: its letter in `qa flaky`, or the start of its fingerprint [default: the commonest]
    #[arg(long, value_name = "WHICH")]
    fingerprint: Option<String>,
    /// Stop after this long [default: 300, and more for slow tests]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) budget: Option<Duration>,
}

pub(super) struct Study {
    pub(super) number: TestNumber,
    pub(super) test: Named,
    pub(super) way: Sighting,
    /// The latest failure of that way.
    pub(super) failure: Attempt,
    /// The runs in which it failed so, that of `failure` first.
    pub(super) records: Vec<Record>,
    /// How often it did, if there is evidence of that.
    pub(super) rate: Option<Rate>,
    pub(super) diagnosis: Option<Diagnosis>,
    pub(super) config: Config,
    pub(super) code: Code,
}

impl Study {
    pub(super) fn begin(survey: &Survey, choice: &Choice, format: Format) -> Result<Self, Failure> {
        if !matches!(format, Format::Text | Format::Json) {
            return Err(Failure::usage("this command has no table to show; its formats are text and json"));
        }
        let subject = survey.find(&choice.test)?;
        let latest = choose_way(survey, &subject, choice.fingerprint.as_deref())?;
        if subject.test.kind != Kind::Test {
            let (title, replay) =
                (subject.test.title(), suggest(survey.folder, &format!("replay {}", latest.run)));
            return Err(Failure::usage(format!(
                "\"{title}\" is no test, so it cannot be run by itself; try `{replay}`"
            )));
        }
        let alike =
            subject.failures.iter().filter(|failed| failed.cause == latest.cause && failed.is_evidence);
        let runs: IndexSet<_> = [latest].iter().chain(alike).map(|failed| failed.run).collect();
        let records = runs.iter().take(RUNS_STUDIED).map(|&run| Record::load(&survey.archive, run));
        let records: Vec<Record> = records.collect::<Result<_, _>>()?;
        let way = survey.archive.sighting(latest.cause)?;
        let config = rerun::config(&records[0].run.suite)?;
        let mut study = Self {
            number: subject.number,
            failure: survey.archive.attempt(latest.run, latest.seq)?,
            rate: rate(survey, &subject, latest)?,
            diagnosis: survey
                .archive
                .diagnosis(subject.number)?
                .filter(|known| known.fingerprint == way.digest),
            code: Code::look(&config.project, &[survey.folder]),
            test: subject.test,
            way,
            records,
            config,
        };
        let wider: Vec<_> = study
            .records
            .iter()
            .map(|record| rerun::files(&record.run.suite, &study.config.project))
            .collect();
        wider.into_iter().for_each(|files| study.load_too(files));
        Ok(study)
    }

    /// No files means the whole suite.
    pub(super) fn load_too(&mut self, files: Vec<String>) {
        let targets = &mut self.config.targets;
        if files.is_empty() || targets.is_empty() {
            return targets.clear();
        }
        *targets = targets.drain(..).chain(files).collect::<IndexSet<_>>().into_iter().collect();
    }

    /// Another tool's report gives neither places nor, for certain, qa's own fingerprints.
    pub(super) fn is_foreign(&self) -> bool {
        self.records[0].run.suite.settings.is_empty()
    }

    /// Its failures of this way, `failure` first.
    pub(super) fn failures(&self) -> impl Iterator<Item = (&Record, &Attempt)> {
        self.records.iter().flat_map(|record| {
            let attempts = record.attempts_at(&self.test.key);
            let alike: Vec<_> =
                attempts.filter(|attempt| attempt.fingerprint.as_ref() == Some(&self.way.digest)).collect();
            alike.into_iter().rev().take(RUNS_STUDIED).map(move |attempt| (record, attempt))
        })
    }

    /// What it ran after when it failed. A retry has no company, so the first with any leads.
    pub(super) fn scenes(&self) -> Vec<Setup> {
        let scenes = self.failures().map(|(record, attempt)| record.scene(&self.test.key, attempt));
        let mut scenes: Vec<Setup> = scenes.collect::<IndexSet<_>>().into_iter().collect();
        scenes.sort_by_key(|scene| scene.before.is_empty());
        scenes
    }

    /// What it ran beside when it failed, with their seconds. Those that were there most often come last.
    pub(super) fn neighbours(&self) -> Vec<(TestKey, f64)> {
        let mut seen = IndexMap::<TestKey, (u32, f64)>::new();
        for (key, seconds) in
            self.failures().flat_map(|(record, attempt)| record.neighbours(&self.test.key, attempt))
        {
            seen.entry(key).or_insert((0, seconds)).0 += 1;
        }
        seen.sort_by(|_, one, _, other| other.0.cmp(&one.0));
        seen.into_iter().take(MOST_NEIGHBOURS).rev().map(|(key, (_, seconds))| (key, seconds)).collect()
    }

    /// How long the test takes. A failure may have come early, or waited for a timeout.
    pub(super) fn seconds(&self) -> f64 {
        let attempts = self.records.iter().flat_map(|record| record.attempts_at(&self.test.key));
        attempts.map(|attempt| attempt.duration).fold(self.failure.duration, f64::max)
    }

    /// Enough for some hundred runs alone, and twenty in company.
    pub(super) fn usual_budget(&self) -> Duration {
        let company: IndexSet<TestKey> =
            self.scenes().into_iter().take(1).flat_map(|scene| scene.before).collect();
        let before =
            self.records[0].tests.iter().filter(|test| test.round == 0 && company.contains(&test.key));
        let seconds =
            300.0 + 200.0 * self.seconds() + 20.0 * before.map(|test| test.last.duration).sum::<f64>();
        Duration::from_secs((seconds.min(3600.0) / 60.0) as u64 * 60)
    }

    /// Another `qa flaky` command about the same failure.
    pub(super) fn suggest(&self, survey: &Survey, choice: &Choice, action: &str) -> String {
        let way = choice
            .fingerprint
            .as_ref()
            .map(|_| format!(" --fingerprint {}", short(self.way.digest.as_str())));
        survey.suggest(&format!("flaky {action} {}{}", quote(self.test.id.as_str()), way.unwrap_or_default()))
    }
}

fn choose_way(survey: &Survey, subject: &Subject, wanted: Option<&str>) -> Result<Failed, Failure> {
    let Some(wanted) = wanted.map(|wanted| wanted.trim().to_lowercase()) else {
        return Ok(subject.example(survey)?.0);
    };
    let buckets = subject.ranked.iter().flat_map(|(_, finding)| &finding.buckets);
    let lettered = ('a'..='z')
        .zip(buckets)
        .find(|(letter, _)| wanted == letter.to_string())
        .map(|(_, bucket)| bucket.cause);
    let mut known = IndexSet::new();
    for failed in subject.ways().iter().chain(&subject.failures) {
        let digest = survey.archive.sighting(failed.cause)?.digest;
        if lettered == Some(failed.cause) || (wanted.len() > 1 && digest.as_str().starts_with(&wanted)) {
            return Ok(*failed);
        }
        known.insert(short(digest.as_str()));
    }
    let known = Vec::from_iter(known).join(", ");
    Err(Failure::usage(format!("{} has no fingerprint {wanted:?}; it has {known}", subject.test.id)))
}

/// Its failures of one way, among those and its passes.
fn rate(survey: &Survey, subject: &Subject, way: Failed) -> Result<Option<Rate>, Failure> {
    if let Some((_, finding)) = subject.ranked.filter(|(_, finding)| finding.verdict == Verdict::Flaky)
        && let Some(bucket) = finding.buckets.iter().find(|bucket| bucket.cause == way.cause)
    {
        return Ok(Some(Rate { failures: bucket.occurrences.len() as u32, runs: finding.rate.runs }));
    }
    let history = survey.archive.history(&Selection::default())?;
    let failures = history
        .failures()
        .filter(|failure| (failure.test, failure.cause) == (subject.number, way.cause))
        .count();
    let rounds = history.runs.iter().flat_map(|run| &run.rounds);
    let passes = rounds.filter(|round| round.passed.contains(subject.number)).count();
    Ok((failures > 0).then_some(Rate { failures: failures as u32, runs: (failures + passes) as u32 }))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const MOST: f64 = 30.0 * 86_400.0;
    let number = text
        .trim()
        .trim_end_matches('s')
        .trim()
        .parse()
        .ok()
        .filter(|&number| number > 0.0 && number <= MOST);
    number.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0, such as 60")
}
