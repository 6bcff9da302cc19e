//! `qa flaky quarantine`, and what a run needs of the file that it keeps.

mod entry;
mod file;
mod list;
mod record;

use std::fs::File;
use std::path::Path;

use jiff::Span;
use jiff::civil::Date;
use qa_archive::Archive;
use qa_runner::Quarantined;
use qa_tapj::{Kind, TestKey};
use toml_edit::Value;

use self::entry::{Entry, today};
use self::file::{FILE, QuarantineFile};
use self::record::Flakiness;
use super::Survey;
use super::subject::Subject;
use crate::exit::{self, Exit, Failure, Outcome};
use crate::history::view::{Format, PLAIN, count};

/// Runs of part of the suite lie among those that count towards a release.
const SPARE_ROUNDS: usize = 200;

/// Keep a flaky test's known failures from failing the build; with no TEST, list those in quarantine
///
/// It writes qa-quarantine.toml, for you to commit. The test still runs. A new kind of failure fails the
/// build, and so does a streak of known ones that is too long for its rate.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky quarantine 1 --reason 'Races with the cache' --expires 30d
  qa flaky quarantine                       List them, and how near each is to its release
  qa flaky quarantine --release 'Cart#total adds up'")]
pub(super) struct Quarantine {
    /// Its rank in `qa flaky`, its id or key, FILE:LINE, or part of its name
    test: Option<String>,
    /// Why it cannot be fixed now
    #[arg(long, value_name = "TEXT", requires = "test")]
    reason: Option<String>,
    /// Where its fix is tracked
    #[arg(long, value_name = "URL", requires = "test")]
    issue: Option<String>,
    /// The last day of its quarantine: a date, a time from now such as 30d or 2w, or never
    #[arg(long, value_name = "WHEN", requires = "test", value_parser = expiry)]
    expires: Option<Expiry>,
    /// End its quarantine
    #[arg(long, requires = "test", conflicts_with_all = ["reason", "issue", "expires"])]
    release: bool,
}

#[derive(Clone, Copy)]
enum Expiry {
    Never,
    After(Date),
}

/// The quarantine for a run. It needs no archive, which only tells who has earned a release.
pub(crate) fn in_force(archive: Option<&Path>) -> Result<Vec<Quarantined>, Failure> {
    let mut entries = QuarantineFile::read()?.entries;
    if let Some(needed) = entries.iter().filter_map(|entry| entry.test.runs_to_release()).max()
        && let Some(archive) = archive.and_then(|folder| Archive::glance(folder).ok())
    {
        // No trouble with the archive stops the tests.
        let _ = record::count_clean_runs(&mut entries, &archive, Some(needed as usize + SPARE_ROUNDS));
    }
    Ok(entries.into_iter().map(|entry| entry.test).collect())
}

impl Quarantine {
    pub(super) fn execute(self, survey: &Survey<'_>, format: Format) -> Outcome {
        // Two of these commands at once must not lose each other's entries.
        let _lock = File::open(".").and_then(|project| project.lock().map(|()| project));
        let file = QuarantineFile::read()?;
        match self.test.as_deref().map(str::trim) {
            None => list(file.entries, survey, format)?,
            Some(wanted) if self.release => release(file, wanted, survey, format)?,
            Some(wanted) => self.admit(file, wanted, survey, format)?,
        }
        Ok(Exit::GREEN)
    }

    /// An entry can be amended on a machine whose archive has none of the test's failures.
    fn admit(
        &self,
        mut file: QuarantineFile,
        wanted: &str,
        survey: &Survey,
        format: Format,
    ) -> Result<(), Failure> {
        let key = match survey.find(wanted) {
            Ok(subject) => enter(&mut file, &subject, survey)?,
            Err(unknown) => find(&file.entries, wanted)?.ok_or(unknown)?.test.key.clone(),
        };
        for (name, text) in [("reason", &self.reason), ("issue", &self.issue)] {
            text.iter().for_each(|text| file.set(&key, name, text.trim()));
        }
        match self.expires {
            Some(Expiry::After(day)) => file.set(&key, "expires", toml_date(day)),
            Some(Expiry::Never) => file.unset(&key, "expires"),
            None => {}
        }
        let mut entries = file.save()?.entries;
        entries.retain(|entry| entry.test.key == key);
        record::count_clean_runs(&mut entries, &survey.archive, None)?;
        list::print(&entries, format, |page| {
            page.next(
                "It is in quarantine. Commit the file, so that CI has it too:",
                format!("git add {FILE}"),
            );
        })
    }
}

/// Adds what the archive knows. A test that is there already keeps its fingerprints.
fn enter(file: &mut QuarantineFile, subject: &Subject, survey: &Survey) -> Result<TestKey, Failure> {
    let (test, key) = (&subject.test, &subject.test.key);
    if test.kind != Kind::Test {
        let title = test.title();
        return Err(Failure::usage(format!("only a test can be quarantined, and this is none: {title}")));
    }
    let Flakiness { rate, fingerprints, is_proven } = Flakiness::of(subject, survey)?;
    let before =
        file.entries.iter().find(|entry| entry.test.key == *key).map(|entry| entry.test.fingerprints.clone());
    if before.is_some() && !is_proven {
        // It may have broken since, and that must not become part of its excuse.
        return Ok(key.clone());
    }
    if !is_proven {
        exit::tell(format_args!(
            "warning: {} looks broken or fixed rather than flaky. While it never passes, it still fails the build.",
            test.id
        ));
    }
    file.set(key, "id", test.id.as_str());
    file.set(key, "name", test.title());
    test.file.iter().for_each(|path| file.set(key, "file", path));
    file.set(key, "failures", i64::from(rate.failures));
    file.set(key, "runs", i64::from(rate.runs));
    if before.is_none() {
        file.set(key, "since", toml_date(today()));
    }
    for way in fingerprints {
        if !before.iter().flatten().any(|known| way.digest.as_str().starts_with(known)) {
            file.add_fingerprint(key, way.digest.as_str(), &format!("{}: {}", way.class, way.message));
        }
    }
    Ok(key.clone())
}

fn release(mut file: QuarantineFile, wanted: &str, survey: &Survey, format: Format) -> Result<(), Failure> {
    let by_archive = || {
        let key = survey.find(wanted).ok()?.test.key;
        file.entries.iter().find(|entry| entry.test.key == key)
    };
    let entry = find(&file.entries, wanted)?.or_else(by_archive).cloned().ok_or_else(|| {
        Failure::usage(format!("no test in {FILE} matches {wanted:?}; `qa flaky quarantine` lists them"))
    })?;
    file.remove(&entry.test.key);
    file.save()?;
    let shown = if format == Format::Text { &[] } else { std::slice::from_ref(&entry) };
    list::print(shown, format, |page| {
        page.next(&format!("Released {}. Commit the file:", entry.title()), format!("git add {FILE}"));
    })
}

fn list(mut entries: Vec<Entry>, survey: &Survey, format: Format) -> Result<(), Failure> {
    record::count_clean_runs(&mut entries, &survey.archive, None)?;
    entries.sort_by(|one, other| one.test.id.cmp(&other.test.id));
    list::print(&entries, format, |page| match entries.len() {
        0 => page.next("No test is in quarantine. These could be:", survey.suggest("flaky")),
        many => page.paragraph(0, PLAIN, &format!("{} in {FILE}.", count(many, "test"))),
    })
}

/// By its key, id or name, or else by a part of one. A number is a rank, which the file does not know.
fn find<'a>(entries: &'a [Entry], wanted: &str) -> Result<Option<&'a Entry>, Failure> {
    let part = wanted.trim_start_matches("./").to_lowercase();
    let names = |entry: &Entry| {
        [entry.test.key.as_str(), entry.test.id.as_str(), entry.title()].map(str::to_lowercase)
    };
    let mut matches: Vec<&Entry> = entries.iter().filter(|entry| names(entry).contains(&part)).collect();
    if matches.is_empty() && !part.is_empty() && part.parse::<u32>().is_err() {
        matches
            .extend(entries.iter().filter(|entry| names(entry)[1..].iter().any(|name| name.contains(&part))));
    }
    if matches.len() > 1 {
        let lines: String =
            matches.iter().map(|entry| format!("\n  {}  {}", entry.test.key, entry.title())).collect();
        return Err(Failure::usage(format!(
            "{wanted:?} matches several tests in {FILE}; choose one by its key:{lines}"
        )));
    }
    Ok(matches.pop())
}

fn expiry(text: &str) -> Result<Expiry, &'static str> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("never") {
        return Ok(Expiry::Never);
    }
    // A span of hours or minutes is more likely a slip, such as 1m for a month.
    let span = text.parse().ok().filter(|span: &Span| span.get_hours() == 0 && span.get_minutes() == 0);
    let day = span.and_then(|span| today().checked_add(span).ok()).or_else(|| entry::date(text).ok());
    day.map(Expiry::After)
        .ok_or("expected a date such as 2026-01-31, a time such as 30d, 2w or 3mo, or never")
}

fn toml_date(day: Date) -> Value {
    let text = day.to_string();
    text.parse().unwrap_or_else(|_| text.into())
}
