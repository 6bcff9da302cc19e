//! Turns the selected tests into the work of a run: how it runs, and in which units and rounds.

use std::collections::HashSet;
use std::rc::Rc;

use qa_tapj::NoteKind;

use crate::boot::Boot;
use crate::discovery::Globs;
use crate::dispatch::Work;
use crate::mode::Mode;
use crate::plan::{self, Item, Unit};
use crate::quarantine::Reseeding;
use crate::queue::{LocalQueue, Queue};
use crate::script::{self, ScriptQueue, Trial};
use crate::session::Session;
use crate::{Config, Squash, urgency, vetting};

pub(crate) struct Schedule {
    pub(crate) work: Work,
    /// The results to expect.
    pub(crate) planned: u64,
    /// What to tell the user of it.
    pub(crate) notes: Vec<(NoteKind, String)>,
}

pub(crate) fn schedule(selected: &[usize], serial: &Globs, boot: &Boot, session: &Session<'_>) -> Schedule {
    let config = session.config;
    if let Some(trials) = &config.script {
        return follow_script(trials, selected, boot, session);
    }
    let vetted: Vec<usize> =
        selected.iter().copied().filter(|test| session.ledger.vetting.covers(*test)).collect();
    let (items, vetted) = (items(selected, serial, session), items(&vetted, serial, session));
    let (runs, extra) =
        (config.runs.get(), if vetted.is_empty() { 0 } else { vetting::extra_rounds(config) });
    let planned = items.len() as u64 * u64::from(runs) + vetted.len() as u64 * u64::from(extra);
    let lends_terminal = config.debug || (config.terminal && planned == 1 && config.capture);
    let jobs = if lends_terminal { 1 } else { config.jobs.get() };
    let units = plan::plan(&items, config.squash.unwrap_or(Squash::File), jobs);
    let at_once =
        units.iter().filter(|unit| !unit.serial).count() + usize::from(units.iter().any(|unit| unit.serial));
    let (mode, reasons) = Mode::decide(config, &boot.survey, jobs.min(at_once.max(1) as u32));
    let is_as_planned = (mode.jobs, mode.squash) == (jobs, config.squash.unwrap_or(Squash::File));
    let mut units = if is_as_planned { units } else { plan::plan(&items, mode.squash, mode.jobs) };
    urgency::put_first(&mut units, &mode, &session.ledger.catalog, config);

    let mut notes: Vec<_> =
        reasons.into_iter().filter(|_| planned > 0).map(|text| (NoteKind::Info, text)).collect();
    let serial_is_idle = !config.serial.is_empty() && !items.iter().any(|item| item.serial);
    if serial_is_idle && config.targets.is_empty() && planned > 0 {
        let text = format!("--serial {} matches no selected test file", config.serial.join(", "));
        notes.push((NoteKind::Warning, text));
    }
    let vetted = plan::plan(&vetted, mode.squash, mode.jobs);
    let reseeded = reseeded(session);
    let rounds = (0..runs + extra).map(move |round| -> Box<dyn Queue> {
        let units = if round < runs { &units } else { &vetted };
        let queue = LocalQueue::new(units.iter().map(|unit| Unit { round, ..unit.clone() }));
        Box::new(Reseeding { queue, tests: Rc::clone(&reseeded) })
    });
    let fail_fast = config.fail_fast.then_some(1).or(boot.survey.fail_fast);
    Schedule { work: Work { rounds: Box::new(rounds), mode, fail_fast, lends_terminal }, planned, notes }
}

pub(crate) fn items<'a>(tests: &[usize], serial: &Globs, session: &'a Session<'_>) -> Vec<Item<'a>> {
    let (config, catalog) = (session.config, &session.ledger.catalog);
    let item = |&test: &usize| {
        let listing = catalog.get(test).listing;
        let serial = serial.matches(&listing.home) || serial.matches(&listing.file);
        Item {
            test,
            file: &listing.home,
            serial,
            knot: listing.knot,
            seconds: config.durations.get(catalog.key(test)).copied(),
        }
    };
    tests.iter().map(item).collect()
}

/// The tests whose retries get new seeds. A seed that the user chose holds for every attempt.
pub(crate) fn reseeded(session: &Session<'_>) -> Rc<HashSet<usize>> {
    Rc::new(session.config.seed.map_or_else(|| session.ledger.quarantine.tests(), |_| HashSet::new()))
}

fn follow_script(trials: &[Trial], selected: &[usize], boot: &Boot, session: &Session<'_>) -> Schedule {
    // Every trial is a process of its own, however many files it has.
    let config = Config { squash: Some(Squash::File), ..session.config.clone() };
    let (units, missing) = script::units(trials, selected, &session.ledger.catalog);
    let planned = units.iter().map(|unit| unit.tests.len() as u64).sum();
    let jobs = if config.debug { 1 } else { config.jobs.get() };
    let (mode, _) = Mode::decide(&config, &boot.survey, jobs);
    let gone = format!("{} of the tests to run are no longer in the suite", missing.len());
    let notes = (!missing.is_empty()).then_some((NoteKind::Warning, gone)).into_iter().collect();
    let queue: Box<dyn Queue> = Box::new(ScriptQueue::new(units, mode.jobs));
    let (fail_fast, lends_terminal) = (config.fail_fast.then_some(1), config.debug);
    Schedule {
        work: Work { rounds: Box::new([queue].into_iter()), mode, fail_fast, lends_terminal },
        planned,
        notes,
    }
}
