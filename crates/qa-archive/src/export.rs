//! Turns rows back into events.

use std::mem;

use qa_flaky::RunNumber;
use qa_tapj::{Attempt, Event, Note, Place, Process, ProcessId, Test, WorkerId};
use rusqlite::{Connection, Result, Row};

use crate::column::{EnumName, Json, Micros, StatusCode};
use crate::detail::Detail;
use crate::{Archive, Error, Problem, runs};

/// The columns that [`attempt`] reads. A query adds its own columns after them.
pub(crate) const ATTEMPT: &str = "a.status, a.start_us, a.duration_us, a.worker, a.process, a.position,
    (SELECT digest FROM fingerprints WHERE id = a.fingerprint), (SELECT json FROM documents WHERE id = a.detail)";

impl Archive {
    /// A run's events in their original order, without the output of passes. A cut run has no
    /// `SuiteFinished`.
    pub fn export(&self, number: RunNumber) -> Result<Vec<Event>, Error> {
        self.read(|connection| {
            let run = runs::find(connection, number)?.ok_or(Problem::RunGone)?;
            let mut middle = tests(connection, number)?;
            middle.extend(processes(connection, number)?);
            middle.extend(notes(connection, number)?);
            middle.sort_by_key(|&(seq, _)| seq);
            let mut events = vec![Event::SuiteStarted(run.suite.into())];
            events.extend(middle.into_iter().map(|(_, event)| event));
            if !run.cut {
                events.push(Event::SuiteFinished(run.end.into()));
            }
            Ok(events)
        })
    }
}

fn tests(connection: &Connection, run: RunNumber) -> Result<Vec<(i64, Event)>> {
    let mut select = connection.prepare_cached(&format!(
        "SELECT {ATTEMPT}, a.seq, a.retried, a.round, t.key, d.rerun_id, d.kind, d.groups, d.label, d.file, d.line
         FROM attempts a JOIN tests t ON t.id = a.test JOIN descriptions d ON d.id = a.description
         WHERE a.run = ? ORDER BY a.seq"
    ))?;
    let mut rows = select.query([run.0])?;
    let (mut events, mut earlier) = (Vec::new(), Vec::new());
    while let Some(row) = rows.next()? {
        if row.get(9)? {
            earlier.push(attempt(row)?);
            continue;
        }
        let last = attempt(row)?;
        let test = Test {
            round: row.get(10)?,
            key: row.get::<_, String>(11)?.into(),
            id: row.get::<_, String>(12)?.into(),
            kind: row.get::<_, EnumName<_>>(13)?.0,
            groups: row.get::<_, Json<_>>(14)?.0,
            label: row.get(15)?,
            file: row.get(16)?,
            line: row.get(17)?,
            earlier: mem::take(&mut earlier),
            quarantined: last.status == qa_tapj::Status::Omit && last.fingerprint.is_some(),
            last,
        };
        events.push((row.get(8)?, Event::TestFinished(test.into())));
    }
    Ok(events)
}

pub(crate) fn attempt(row: &Row) -> Result<Attempt> {
    let place = match (row.get(3)?, row.get(4)?, row.get(5)?) {
        (Some(worker), Some(process), Some(position)) => {
            Some(Place { worker: WorkerId(worker), process: ProcessId(process), position })
        }
        _ => None,
    };
    let detail: Option<Json<Detail>> = row.get(7)?;
    Ok(Attempt {
        status: row.get::<_, StatusCode>(0)?.0,
        start: row.get::<_, Micros>(1)?.0,
        duration: row.get::<_, Micros>(2)?.0,
        place,
        fingerprint: row.get::<_, Option<String>>(6)?.map(Into::into),
        ..detail.map(|detail| detail.0.into_attempt()).unwrap_or_default()
    })
}

fn processes(connection: &Connection, run: RunNumber) -> Result<Vec<(i64, Event)>> {
    let mut select = connection.prepare_cached(
        "SELECT seq, process, worker, seed, warmed_like, coalesce(json, '[]')
         FROM processes LEFT JOIN documents ON id = warmup WHERE run = ?",
    )?;
    let rows = select.query_map([run.0], |row| {
        let (seq, id, worker, seed, like, Json(warmup)): (_, _, _, i64, Option<u32>, _) = row.try_into()?;
        let (id, worker, warmed_like) = (ProcessId(id), WorkerId(worker), like.map(ProcessId));
        Ok((
            seq,
            Event::ProcessStarted(Process { id, worker, seed: seed.cast_unsigned(), warmed_like, warmup }),
        ))
    })?;
    rows.collect()
}

fn notes(connection: &Connection, run: RunNumber) -> Result<Vec<(i64, Event)>> {
    let mut select = connection
        .prepare_cached("SELECT seq, kind, json FROM notes JOIN documents ON id = text WHERE run = ?")?;
    let rows = select.query_map([run.0], |row| {
        let (seq, EnumName(kind), Json(text)) = row.try_into()?;
        Ok((seq, Event::Noted(Note { kind, text })))
    })?;
    rows.collect()
}
