//! `qa import`: adds other tools' reports, and other archives' runs, to the archive.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use jiff::Timestamp;
use qa_archive::{Archive, Imported, Problem};
use qa_import::Options;
use qa_tapj::{Event, Suite};
use serde::Serialize;

use super::progress::Progress;
use super::suggest;
use super::view::{self, BOLD, Brief, PLAIN, Page, RED, count};
use crate::exit::{self, Exit, Failure, Outcome};

/// Add JUnit XML, TAP-J and other qa archives to the archive
///
/// Each file is a run, dated by its own timestamp or else by its modification time. Importing the same
/// thing again changes nothing. A bad file is named and left out, the good ones go in, and the exit
/// status is 64.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa import old-builds/                                    A build server's history
  qa import --one-run --suite-coderef $COMMIT reports/     One build, in many files
  qa import node-1/.qa node-2/.qa                          Merge CI nodes' archives")]
pub(crate) struct Import {
    /// Files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Join all the reports into one run
    #[arg(long)]
    one_run: bool,
    /// The revision of the code that the runs tested, such as a commit
    #[arg(long, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    suite_coderef: Option<String>,
    /// The label to give the runs, such as a leg of a CI matrix
    #[arg(long, value_name = "LABEL", value_parser = NonEmptyStringValueParser::new())]
    suite_label: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Brief,
}

/// Where a run is to be read from.
enum Source<'a> {
    Report(&'a qa_import::Run),
    Archived(&'a Path, Box<qa_archive::Run>),
}

#[derive(Default, Serialize)]
struct Tally {
    imported: usize,
    results: usize,
    /// The runs that the archive had already.
    known: usize,
    without_coderef: usize,
    errors: Vec<String>,
    #[serde(skip)]
    oldest: Option<Timestamp>,
}

impl Import {
    pub(super) fn execute(self, folder: &Path) -> Outcome {
        let options = Options {
            one_run: self.one_run,
            label: self.suite_label.clone(),
            coderef: self.suite_coderef.clone(),
        };
        let mut reading = Progress::new("Reading reports");
        let found =
            qa_import::Import::scan(&self.paths, &options, move |done, total| reading.report(done, total));
        found.warnings.iter().for_each(|warning| exit::tell(format_args!("warning: {warning}")));
        let mut tally = Tally { known: found.copies, ..Tally::default() };
        found.errors.iter().for_each(|error| tally.reject(error));

        let mut sources: Vec<_> = found.runs.iter().map(Source::Report).collect();
        for path in &found.archives {
            match Archive::open_file(path).and_then(|other| other.runs(None, u32::MAX)) {
                Ok(runs) => {
                    sources.extend(runs.into_iter().rev().map(|run| Source::Archived(path, run.into())))
                }
                // A folder may hold the project's own databases too.
                Err(qa_archive::Error { problem: Problem::Foreign | Problem::Missing, .. }) => {
                    let message = format!("{}: this database is not a qa archive", path.display());
                    match self.paths.contains(path) {
                        true => tally.reject(message),
                        false => exit::tell(format_args!("warning: {message}; passed over")),
                    }
                }
                Err(error) => tally.reject(error),
            }
        }
        sources.sort_by_key(|source| source.suite().start);
        if !sources.is_empty() {
            self.add(&super::create(folder)?, &sources, &mut tally)?;
        }

        match self.format {
            Brief::Json => view::print_json(&tally)?,
            Brief::Text => tally.page(folder).print()?,
        }
        Ok(if tally.errors.is_empty() { Exit::GREEN } else { Exit::USAGE })
    }

    fn add(&self, archive: &Archive, sources: &[Source], tally: &mut Tally) -> Result<(), Failure> {
        let mut progress = Progress::new("Importing runs");
        for (done, source) in sources.iter().enumerate() {
            progress.report(done, sources.len());
            if archive.has_whole(&source.suite().run)? {
                tally.known += 1;
                continue;
            }
            let events = match self.read(source) {
                Ok(events) => events,
                Err(error) => {
                    tally.reject(error);
                    continue;
                }
            };
            let stopped = |error| {
                let so_far = count(tally.imported, "run");
                Failure::unable(format!(
                    "{error}\nThe import stopped after {so_far}; the same command goes on from there."
                ))
            };
            match archive.import(&events).map_err(stopped)? {
                Imported::Added(_) => tally.count(&events),
                Imported::Known(_) => tally.known += 1,
            }
        }
        Ok(())
    }

    fn read(&self, source: &Source) -> Result<Vec<Event>, Box<dyn std::error::Error>> {
        let mut events = Vec::new();
        match source {
            Source::Report(run) => run.replay(&mut events)?,
            Source::Archived(path, run) => {
                events = Archive::open_file(path)?.export(run.number)?;
                if let Some(Event::SuiteStarted(suite)) = events.first_mut() {
                    suite.label = self.suite_label.clone().or(suite.label.take());
                    suite.coderef = self.suite_coderef.clone().or(suite.coderef.take());
                }
            }
        }
        Ok(events)
    }
}

impl Source<'_> {
    fn suite(&self) -> &Suite {
        match self {
            Self::Report(run) => run.suite(),
            Self::Archived(_, run) => &run.suite,
        }
    }
}

impl Tally {
    fn reject(&mut self, error: impl Display) {
        exit::tell(&error);
        self.errors.push(error.to_string());
    }

    fn count(&mut self, events: &[Event]) {
        self.imported += 1;
        for event in events {
            match event {
                Event::SuiteStarted(suite) => {
                    self.without_coderef += usize::from(suite.coderef.is_none());
                    self.oldest.get_or_insert(suite.start);
                }
                Event::TestFinished(_) => self.results += 1,
                _ => {}
            }
        }
    }

    fn page(&self, folder: &Path) -> Page {
        let mut page = Page::new();
        let headline = match self.imported {
            0 => "Imported nothing.".to_owned(),
            runs => format!("Imported {} with {}.", count(runs, "run"), count(self.results, "result")),
        };
        page.paragraph(0, BOLD, &headline);
        if self.known > 0 {
            page.paragraph(0, PLAIN, &format!("The archive already had {}.", count(self.known, "run")));
        }
        if !self.errors.is_empty() {
            page.paragraph(
                0,
                RED,
                &format!("Left out {}, named above.", count(self.errors.len(), "bad input")),
            );
        }
        if self.without_coderef > 0 {
            let runs = count(self.without_coderef, "run");
            let meaning = "Such runs count for `qa score`, but `qa flaky` never takes them for the same code. \
                           Give each build's commit with --suite-coderef if you know it.";
            page.paragraph(0, PLAIN, &format!("There is no coderef for {runs}. {meaning}"));
        }
        match self.oldest.map(|oldest| Timestamp::now().duration_since(oldest).as_hours() / 24 + 1) {
            None => {}
            Some(_) if self.without_coderef == self.imported => {
                page.next("Rank what has failed lately:", suggest(folder, "score"));
            }
            Some(days) => {
                let window = if days > 7 { format!(" --days-back {days}") } else { String::new() };
                page.next("Find the flaky tests:", suggest(folder, &format!("flaky{window}")));
            }
        }
        page
    }
}
