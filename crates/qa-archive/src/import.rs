//! Adds a run that was made elsewhere, whole or not at all.

use qa_flaky::RunNumber;
use qa_tapj::{Event, Suite};
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior};

use crate::write::RunWriter;
use crate::{Archive, Error, Problem, prune};

/// The number of events that are written together.
const BATCH: usize = 100;

/// The outcome of importing a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportOutcome {
    Added(RunNumber),
    /// The archive had the run already.
    Known(RunNumber),
}

/// A run that is being imported. The archive does not change unless this is committed.
pub struct RunImport<'a> {
    archive: &'a Archive,
    transaction: Transaction<'a>,
    stored: Option<StoredCopy>,
    /// The first error ends the writing. There is no writer if the archive has all of the run.
    writer: Result<Option<RunWriter>, Problem>,
    batch: Vec<Event>,
    results: usize,
    is_finished: bool,
}

#[derive(Clone, Copy)]
struct StoredCopy {
    run: RunNumber,
    is_cut: bool,
    results: usize,
}

impl Archive {
    /// Imports a run whose events are all at hand.
    pub fn import(&self, events: &[Event]) -> Result<ImportOutcome, Error> {
        let [Event::SuiteStarted(suite), rest @ ..] = events else {
            return Err(Problem::NoSuite.at(self.path()));
        };
        let mut import = self.begin_import(suite)?;
        rest.iter().for_each(|event| import.add(event.clone()));
        import.commit()
    }

    pub fn begin_import(&self, suite: &Suite) -> Result<RunImport<'_>, Error> {
        RunImport::begin(self, suite).map_err(|error| Problem::from(error).at(self.path()))
    }
}

impl<'a> RunImport<'a> {
    fn begin(archive: &'a Archive, suite: &Suite) -> rusqlite::Result<Self> {
        let transaction = Transaction::new_unchecked(&archive.connection, TransactionBehavior::Immediate)?;
        let stored = transaction
            .prepare_cached("SELECT id, ending = 'cut', total FROM runs WHERE uid = ?")?
            .query_row([suite.run.as_str()], |row| <(u32, bool, u32)>::try_from(row))
            .optional()?
            .map(|(run, is_cut, results)| StoredCopy {
                run: RunNumber(run),
                is_cut,
                results: results as usize,
            });
        let writer = match stored {
            Some(copy) if !copy.is_cut => None,
            _ => {
                stored.map(|copy| prune::delete(&transaction, copy.run)).transpose()?;
                Some(RunWriter::begin(&transaction, suite)?)
            }
        };
        Ok(Self {
            archive,
            transaction,
            stored,
            writer: Ok(writer),
            batch: Vec::new(),
            results: 0,
            is_finished: false,
        })
    }

    /// Adds an event that follows the suite's start. An error shows at the commit.
    pub fn add(&mut self, event: Event) {
        self.results += usize::from(matches!(event, Event::TestFinished(_)));
        self.is_finished = matches!(event, Event::SuiteFinished(_));
        self.batch.push(event);
        if self.batch.len() >= BATCH {
            self.flush();
        }
    }

    /// Keeps the run. It replaces a stored copy only if that copy was cut sooner.
    pub fn commit(mut self) -> Result<ImportOutcome, Error> {
        self.flush();
        let path = self.archive.path();
        let has_more = |copy: StoredCopy| self.is_finished || self.results > copy.results;
        match (self.writer.map_err(|problem| problem.at(path))?, self.stored) {
            (Some(writer), stored) if stored.is_none_or(has_more) => {
                self.transaction.commit().map_err(|error| Problem::from(error).at(path))?;
                Ok(ImportOutcome::Added(writer.run))
            }
            (_, stored) => Ok(ImportOutcome::Known(stored.expect("a new run is always written").run)),
        }
    }

    fn flush(&mut self) {
        if let Ok(Some(writer)) = self.writer {
            self.writer = writer.append(&self.transaction, &self.batch).map(Some);
        }
        self.batch.clear();
    }
}
