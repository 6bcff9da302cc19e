//! What is kept of a report between checking it and importing it: its location, time and identity.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use qa_tapj::{Event, Final, RunId, Suite};
use sha2::{Digest, Sha256};

use crate::FileProblem;
use crate::identity::{Names, Ordinals};
use crate::problem::ParseError;
use crate::read::{self, read_text};

#[derive(Debug)]
pub(crate) struct ScannedReport {
    pub(crate) path: PathBuf,
    /// The report's suite, with its `run` and `start` filled in.
    pub(crate) suite: Suite,
    /// The run has an id that qa gave it.
    pub(crate) own: bool,
    pub(crate) cut: bool,
    span: Range<usize>,
    content: String,
    ordinals: Ordinals,
}

impl ScannedReport {
    pub(crate) fn scan(path: &Path, warnings: &mut Vec<FileProblem>) -> Result<Vec<Self>, ParseError> {
        let text = read_text(path)?;
        let modified = Timestamp::try_from(fs::metadata(path)?.modified()?).unwrap_or_default();
        let mut surveys: HashMap<usize, (Names, Durations)> = HashMap::new();
        let reports = read::parse(&text, &mut |report, event| {
            if let Event::TestFinished(test) = event {
                let (names, durations) = surveys.entry(report).or_default();
                names.add(&test);
                durations.add(test.last.duration);
            }
        })?;
        let parts = reports.into_iter().enumerate().map(|(index, mut report)| {
            let (names, durations) = surveys.remove(&index).unwrap_or_default();
            let ordinals = names.into_ordinals(report.suite.seed.is_some());
            warnings.extend(report.warning.take().map(|warning| warning.at(path)));
            let content = digest([text[report.span.clone()].trim()]);
            let own = !report.suite.run.as_str().is_empty();
            if !own {
                report.suite.run = if report.has_own_time() || durations.are_distinctive() {
                    run_id([content.as_str()])
                } else {
                    run_id([content.as_str(), &modified.to_string(), &report.span.start.to_string()])
                };
            }
            if !report.has_own_time() {
                report.suite.start = within_dated_folder(path, modified);
            }
            let cut = report.end.is_none();
            if cut {
                warnings.push(FileProblem::new(
                    path,
                    "the stream has no \"final\" line, so its run was cut short",
                ));
            }
            Self {
                path: path.to_owned(),
                suite: report.suite,
                own,
                cut,
                span: report.span,
                content,
                ordinals,
            }
        });
        Ok(parts.collect())
    }

    /// Reads the report again, passes on the events between its start and its end, and returns the end.
    pub(crate) fn read(&self, mut on_event: impl FnMut(Event)) -> Result<Option<Final>, ParseError> {
        let mut complete = self.ordinals.completer();
        let mut reports = read::parse(&self.text()?, &mut |_, mut event| {
            if let Event::TestFinished(test) = &mut event {
                complete(test);
            }
            on_event(event);
        })?;
        Ok(reports.swap_remove(0).end)
    }

    fn text(&self) -> Result<String, ParseError> {
        let is_same = |text: &str| digest([text.trim()]) == self.content;
        // A file of many streams is not read whole for each stream, unless decoding has moved their offsets.
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.span.start as u64))?;
        let mut text = String::with_capacity(self.span.len());
        if file.take(self.span.len() as u64).read_to_string(&mut text).is_ok() && is_same(&text) {
            return Ok(text);
        }
        drop(text);
        let whole = read_text(&self.path)?;
        let text = whole.get(self.span.clone()).filter(|text| is_same(text)).map(str::to_owned);
        text.ok_or_else(|| ParseError::new("it changed during the import; import it again"))
    }
}

/// The different durations in a report, until they have enough digits to identify it. Two builds can write the
/// same bytes only if they measured the same durations, and with this many digits they do not. The same bytes
/// are then a copy, whatever the file's time.
#[derive(Default)]
struct Durations {
    seen: HashSet<String>,
    digits: usize,
}

impl Durations {
    fn add(&mut self, seconds: f64) {
        if self.are_distinctive() {
            return;
        }
        let duration = format!("{seconds:.9}");
        let digits = duration.replace('.', "").trim_matches('0').len();
        // A single digit, as in 0.001, is as likely as not to recur.
        if digits > 1 && self.seen.insert(duration) {
            self.digits += digits;
        }
    }

    fn are_distinctive(&self) -> bool {
        const DISTINCTIVE_DIGITS: usize = 15;
        self.digits >= DISTINCTIVE_DIGITS
    }
}

/// The time `modified`, moved to the day that the file's `YYYY-MM-DD` folder names, if any. Such a folder
/// survives a download or a checkout, which a modification time does not.
fn within_dated_folder(path: &Path, modified: Timestamp) -> Timestamp {
    let on_that_day = || {
        let name = path.parent()?.file_name()?.to_str()?;
        let date =
            Date::strptime("%Y-%m-%d", name).ok().filter(|_| path.extension() == Some("tapj".as_ref()))?;
        let zone = TimeZone::system();
        date.to_datetime(zone.to_datetime(modified).time()).to_zoned(zone).ok()
    };
    on_that_day().map_or(modified, |moment| moment.timestamp())
}

pub(crate) fn run_id<'a>(identity: impl IntoIterator<Item = &'a str>) -> RunId {
    digest(identity)[..32].into()
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update((part.len() as u64).to_le_bytes());
        digest.update(part);
    }
    hex::encode(digest.finalize())
}
