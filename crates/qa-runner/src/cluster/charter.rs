//! What the first node writes down for the others and the collector: the run, its tests, and its units.

use std::collections::BTreeMap;
use std::io;

use qa_redis::{Founding, Round, Ticket};
use qa_tapj::{Event, Suite, TestId, TestKey};
use serde::{Deserialize, Serialize};

use super::parcel;
use crate::boot::Boot;
use crate::catalog::Catalog;
use crate::discovery::Globs;
use crate::dispatch::Work;
use crate::plan::{self, Unit};
use crate::rerun::Rerun;
use crate::session::Session;
use crate::{schedule, vetting};

/// Nobody knows how many nodes will come, so the plan is one for many.
const NODES_PLANNED_FOR: u32 = 32;
const MOST_WORKERS_PLANNED_FOR: u32 = 256;

#[derive(Serialize, Deserialize)]
pub(super) struct Charter {
    /// A TAP-J stream with nothing else.
    suite: String,
    /// As they stand in their files.
    pub(super) tests: Vec<Chartered>,
    pub(super) sources: Sources,
    pub(super) rerun: Rerun,
    /// The test files that do not load.
    pub(super) unloaded: Vec<String>,
}

/// What the code under test consists of: a digest for each name.
pub(super) type Sources = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Chartered {
    pub(super) key: TestKey,
    pub(super) id: TestId,
    pub(super) groups: Vec<String>,
    pub(super) label: String,
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) home: String,
    pub(super) rounds: u32,
}

/// Nodes number their tests differently, so a unit names them by key.
#[derive(Serialize, Deserialize)]
pub(super) struct SharedUnit {
    pub(super) tests: Vec<TestKey>,
    pub(super) file: usize,
    pub(super) is_part: bool,
}

/// What is left of a unit.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) rest: Vec<TestKey>,
    /// The attempts of those that await a retry, as TAP-J.
    pub(super) attempts: Option<String>,
}

/// A suite that is loaded and scheduled as if for this machine alone.
pub(crate) struct Prospect<'a> {
    pub(crate) suite: Suite,
    pub(crate) selected: &'a [usize],
    pub(crate) serial: &'a Globs,
    pub(crate) boot: &'a Boot,
    pub(crate) work: &'a mut Work,
}

impl Charter {
    pub(super) fn draw_up(prospect: &Prospect<'_>, sources: Sources, session: &Session<'_>) -> Self {
        let (config, ledger, boot) = (session.config, &session.ledger, prospect.boot);
        let mut order = prospect.selected.to_vec();
        ledger.catalog.sort_as_defined(&mut order);
        let tests = order.into_iter().map(|test| {
            let entry = ledger.catalog.get(test);
            let extra = if ledger.vetting.covers(test) { vetting::extra_rounds(config) } else { 0 };
            Chartered {
                key: ledger.catalog.key(test).clone(),
                id: entry.id().into(),
                groups: entry.listing.groups.clone(),
                label: entry.label_or_place(),
                file: entry.listing.file.clone(),
                line: entry.line(),
                home: entry.listing.home.clone(),
                rounds: config.runs.get() + extra,
            }
        });
        let failed = boot.failures.iter().filter_map(|failure| failure.file.clone());
        Self {
            suite: parcel::to_tapj(&prospect.suite, &[]),
            tests: tests.collect(),
            sources,
            rerun: Rerun::of(config),
            unloaded: failed.filter(|file| boot.is_test_file(file)).collect(),
        }
    }

    pub(super) fn read(bytes: &[u8]) -> io::Result<Self> {
        Ok(serde_json::from_reader(parcel::inflate(bytes))?)
    }

    pub(super) fn suite(&self) -> io::Result<Suite> {
        Ok(parcel::from_tapj(self.suite.as_bytes())?.0)
    }

    pub(super) fn found(&self, prospect: &Prospect<'_>, session: &Session<'_>) -> Founding {
        let (config, ledger, work) = (session.config, &session.ledger, &prospect.work);
        let workers = (config.jobs.get() * NODES_PLANNED_FOR).min(MOST_WORKERS_PLANNED_FOR);
        let vetted: Vec<usize> =
            prospect.selected.iter().copied().filter(|test| ledger.vetting.covers(*test)).collect();
        let (mut units, mut rounds) = (Vec::new(), Vec::new());
        for (tests, times) in
            [(prospect.selected, config.runs.get()), (&vetted, vetting::extra_rounds(config))]
        {
            let mut planned =
                plan::plan(&schedule::items(tests, prospect.serial, session), work.mode.squash, workers);
            planned.sort_by_key(|unit| !unit.serial);
            let serial = planned.iter().filter(|unit| unit.serial).count();
            let round = Round { first: units.len(), count: planned.len(), serial };
            rounds.extend((0..times).map(|_| round).filter(|round| round.count > 0));
            units.extend(planned.iter().map(|unit| parcel::to_json(&SharedUnit::of(unit, &ledger.catalog))));
        }
        let charter = parcel::deflate(parcel::to_json(self).as_bytes());
        Founding { charter, units, rounds, most_failures: work.fail_fast }
    }
}

impl SharedUnit {
    fn of(unit: &Unit, catalog: &Catalog) -> Self {
        let tests = unit.tests.iter().map(|test| catalog.key(*test).clone()).collect();
        Self { tests, file: unit.file, is_part: unit.is_part }
    }

    /// With only the tests that have no result yet. Also returns the attempts of those that await a retry.
    pub(super) fn read(ticket: &Ticket) -> io::Result<(Self, Vec<Event>)> {
        let unit: Self = serde_json::from_str(&ticket.unit)?;
        let Some(progress) = &ticket.progress else { return Ok((unit, Vec::new())) };
        let Progress { rest, attempts } = serde_json::from_str(progress)?;
        let attempts = attempts.map(|text| parcel::from_tapj(text.as_bytes())).transpose()?;
        Ok((Self { tests: rest, ..unit }, attempts.map(|(_, events)| events).unwrap_or_default()))
    }
}
