//! A run from start to end: boot, select, plan, dispatch, conclude.

use std::collections::HashSet;

use qa_tapj::{Ending, Event, Final, NoteKind, Sink, Suite, TestId, TestKey};
use serde_json::json;

use crate::boot::{self, Boot};
use crate::discovery::{self, Globs};
use crate::dispatch::{self, Work};
use crate::mode::Mode;
use crate::plan::{self, Item};
use crate::process::{Peer, monotonic_microseconds};
use crate::protocol::Command;
use crate::session::Session;
use crate::{Config, Error, Framework, Squash, conclude, load_errors, rerun};

const FAILED: i32 = 1;
const NO_TESTS: i32 = 4;

/// Runs the suite, and returns the exit status. A sink that returns an error stops the run, as SIGPIPE would.
pub fn run(config: &Config, sink: &mut dyn Sink) -> Result<u8, Error> {
    let serial = Globs::generous(&config.serial, &config.project)?;
    let mut session = Session::open(config, sink)?;
    let (mut boot, loader, selected) = discover(&mut session)?;
    let lone_test_in_terminal =
        config.terminal && selected.len() == 1 && config.runs.get() == 1 && config.capture;
    let lends_terminal = config.debug || lone_test_in_terminal;
    let (work, reasons) = plan_work(&selected, &serial, &boot, lends_terminal, &session);
    let planned = selected.len() as u64 * u64::from(config.runs.get());

    let loader = match loader {
        Some(loader) if planned > 0 => boot::prepare(&mut boot, loader, work.mode.jobs, &mut session)?,
        unneeded => unneeded,
    };
    let suite = describe(&boot, &work, planned, &session);
    let seed = suite.seed;
    session.ledger.emit(Event::SuiteStarted(Box::new(suite)));
    session.ledger.show(std::mem::take(&mut boot.output));
    reasons.into_iter().for_each(|(kind, text)| session.ledger.note(kind, text));
    load_errors::report(&mut boot, &mut session.ledger);

    let (loader, failed_fast) = match loader {
        Some(loader) => dispatch::dispatch(work, loader, &boot, &mut session)?,
        None => (None, false),
    };
    session.ledger.settle_unretried();
    let mut status = status(planned, &session);
    if let Some(loader) = loader {
        status = conclude::conclude(loader, &boot.survey, status, &mut session);
    }
    session.probes.finish(&mut session.ledger);
    Ok(finish(planned, status, failed_fast, seed, &mut session))
}

/// A test that a run would select.
#[derive(Debug, serde::Serialize)]
pub struct Listed {
    pub id: TestId,
    pub key: TestKey,
    pub name: String,
    pub file: String,
    pub line: Option<u32>,
}

/// Runs nothing. The sink gets only notes and the files that did not load. Also returns the exit status.
pub fn list(config: &Config, sink: &mut dyn Sink) -> Result<(Vec<Listed>, u8), Error> {
    let mut session = Session::open(config, sink)?;
    let (mut boot, loader, mut selected) = discover(&mut session)?;
    if let Some(mut loader) = loader {
        // The exit hooks may have to undo what loading did. SimpleCov reports nothing after a failure.
        loader.channel.send(Command::new("depart").field("status", FAILED));
        conclude::await_exit(loader, FAILED, false, &mut session);
    }
    session.ledger.show(std::mem::take(&mut boot.output));
    load_errors::report(&mut boot, &mut session.ledger);

    let catalog = &session.ledger.catalog;
    catalog.sort_as_defined(&mut selected);
    let listed = selected.iter().map(|&test| {
        let entry = catalog.get(test);
        let (file, line) = (entry.listing.file.clone(), Some(entry.line()).filter(|line| *line > 0));
        Listed { id: entry.id().into(), key: catalog.key(test).clone(), name: entry.name(), file, line }
    });
    let status = match session.interruption {
        Some(interruption) => 128 + interruption.signal,
        None if session.ledger.tally.counts.failures() > 0 => FAILED,
        None if selected.is_empty() => NO_TESTS,
        None => 0,
    };
    Ok((listed.collect(), status as u8))
}

fn discover(session: &mut Session<'_>) -> Result<(Boot, Option<Peer>, Vec<usize>), Error> {
    let (mut boot, loader) = boot::boot(session)?;
    let (config, ledger) = (session.config, &mut session.ledger);
    ledger.catalog = std::mem::take(&mut boot.catalog);
    ledger.catalog.derive_keys(&config.project.to_string_lossy(), &mut ledger.sources);
    let unloaded: HashSet<String> = boot.failures.iter().filter_map(|failure| failure.file.clone()).collect();
    let selected =
        discovery::select(&ledger.catalog, &session.targets, &unloaded, config, &mut ledger.sources)?;
    if boot.files.as_ref().is_some_and(Vec::is_empty) && boot.failures.is_empty() {
        let names = match config.framework {
            Framework::RSpec => "*_spec.rb under spec/, or what .rspec says",
            _ => "test_*.rb, test-*.rb, *_test.rb and *-test.rb under test/",
        };
        ledger.note(
            NoteKind::Warning,
            format!("found no test files. qa looks for {names}; name any others, or give a glob."),
        );
    }
    boot.selected = selected.len();
    Ok((boot, loader, selected))
}

fn plan_work(
    selected: &[usize],
    serial: &Globs,
    boot: &Boot,
    lends_terminal: bool,
    session: &Session<'_>,
) -> (Work, Vec<(NoteKind, String)>) {
    let (config, catalog) = (session.config, &session.ledger.catalog);
    let items = selected.iter().map(|&test| {
        let listing = catalog.get(test).listing;
        let serial = serial.matches(&listing.home) || serial.matches(&listing.file);
        Item { test, file: &listing.home, serial, seconds: config.durations.get(catalog.key(test)).copied() }
    });
    let items: Vec<Item<'_>> = items.collect();
    let jobs = if lends_terminal { 1 } else { config.jobs.get() };
    let units = plan::plan(&items, config.squash.unwrap_or(Squash::File), jobs);
    let at_once =
        units.iter().filter(|unit| !unit.serial).count() + usize::from(units.iter().any(|unit| unit.serial));
    let (mode, reasons) = Mode::decide(config, &boot.survey, jobs.min(at_once.max(1) as u32));
    let units = if mode.jobs == 1 { plan::plan(&items, mode.squash, 1) } else { units };

    let mut notes: Vec<_> =
        reasons.into_iter().filter(|_| !units.is_empty()).map(|text| (NoteKind::Info, text)).collect();
    if !config.serial.is_empty()
        && config.targets.is_empty()
        && !items.is_empty()
        && !items.iter().any(|item| item.serial)
    {
        notes.push((
            NoteKind::Warning,
            format!("--serial {} matches no selected test file", config.serial.join(", ")),
        ));
    }
    let fail_fast = config.fail_fast.then_some(1).or(boot.survey.fail_fast);
    (Work { units, mode, fail_fast, lends_terminal }, notes)
}

fn describe(boot: &Boot, work: &Work, planned: u64, session: &Session<'_>) -> Suite {
    let settings = [
        ("jobs", json!(work.mode.jobs)),
        ("squash", json!(work.mode.squash.name())),
        ("preload", json!(work.mode.preload.name())),
        ("debug", json!(work.lends_terminal)),
    ];
    let junit = boot.survey.junit.as_ref().map(|path| ("framework-junit", json!(path)));
    Suite {
        run: format!("{:032x}", fastrand::u128(..)).into(),
        start: session.ledger.start,
        seed: boot.files.as_ref().map(|_| boot.survey.seed),
        host: nix::unistd::gethostname().ok().map(|name| name.to_string_lossy().into_owned()),
        framework: Some(session.config.framework.name().to_owned()),
        environment: boot.survey.environment.clone(),
        planned: Some(planned),
        jobs: Some(work.mode.jobs),
        settings: settings.into_iter().chain(junit).map(|(name, value)| (name.to_owned(), value)).collect(),
        ..Suite::default()
    }
}

fn not_run(planned: u64, session: &Session<'_>) -> u64 {
    let tally = &session.ledger.tally;
    planned.saturating_sub(tally.counts.total - tally.outside_tests)
}

/// Green means that every selected test ran, and none failed.
fn status(planned: u64, session: &Session<'_>) -> i32 {
    let tally = &session.ledger.tally;
    let flaky = session.config.fail_on_flaky && tally.flaky > 0;
    match session.interruption {
        Some(interruption) => 128 + interruption.signal,
        None if tally.counts.failures() > 0 || flaky || not_run(planned, session) > 0 => FAILED,
        None if planned == 0 => NO_TESTS,
        None => tally.hook_status.unwrap_or(0),
    }
}

fn finish(planned: u64, status: i32, failed_fast: bool, seed: Option<u64>, session: &mut Session<'_>) -> u8 {
    let not_run = not_run(planned, session);
    let (ending, status) = match session.interruption {
        Some(interruption) => (Ending::Interrupted, 128 + interruption.signal),
        None if not_run == 0 => (Ending::Complete, status),
        None if failed_fast => (Ending::FailedFast, status),
        None => (Ending::Aborted, status),
    };
    let ledger = &mut session.ledger;
    let exit_code = u8::try_from(status).unwrap_or(u8::MAX);
    ledger.emit(Event::SuiteFinished(Box::new(Final {
        time: ledger.seconds_at(monotonic_microseconds()),
        counts: ledger.tally.counts,
        flaky: ledger.tally.flaky,
        not_run,
        ending,
        exit_code,
        rerun: rerun::command(session.config, ledger, seed),
        ..Final::default()
    })));
    exit_code
}
