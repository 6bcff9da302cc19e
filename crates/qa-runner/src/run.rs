//! A run from start to end: boot, select, plan, dispatch, conclude.

use qa_tapj::{Ending, Event, Final, NoteKind, Sink, Suite};
use serde_json::json;

use crate::boot::{self, Boot};
use crate::cluster::{Applicant, Node, Prospect};
use crate::discovery::Globs;
use crate::dispatch::{self, Work};
use crate::process::monotonic_microseconds;
use crate::quarantine::Quarantine;
use crate::schedule::{Schedule, schedule};
use crate::session::Session;
use crate::vetting::Vetting;
use crate::{Config, Error, conclude, load_errors, rerun};

pub(crate) const FAILED: i32 = 1;
pub(crate) const NO_TESTS: i32 = 4;

/// Runs the suite, and returns the exit status. A sink that returns an error stops the run, as SIGPIPE would.
pub fn run(config: &Config, sink: &mut dyn Sink) -> Result<u8, Error> {
    conduct(config, None, sink)
}

/// An `applicant` makes the run a node of a build.
pub(crate) fn conduct(
    config: &Config,
    applicant: Option<Applicant>,
    sink: &mut dyn Sink,
) -> Result<u8, Error> {
    let serial = Globs::generous(&config.serial, &config.project)?;
    let mut session = Session::open(config, sink)?;
    session.seed = session.seed.or(applicant.as_ref().map(Applicant::seed));
    let (mut boot, loader, selected) = boot::discover(&mut session)?;
    let remarks = scrutinize(&selected, &boot, &mut session);
    let Schedule { mut work, planned, notes } = schedule(&selected, &serial, &boot, &session);
    let mut node = None;
    if let Some(applicant) = applicant {
        let suite = describe(&boot, &work, planned, &session);
        let prospect = Prospect { suite, selected: &selected, serial: &serial, boot: &boot, work: &mut work };
        node = applicant.join(prospect, &mut session)?;
    }
    let has_work = planned > 0 && !node.as_ref().is_some_and(Node::is_late);
    let loader = match loader {
        Some(loader) if has_work => boot::prepare(&mut boot, loader, work.mode.jobs, &mut session)?,
        unneeded => unneeded,
    };
    let mut suite = describe(&boot, &work, planned, &session);
    suite.planned.take_if(|_| node.is_some());
    let seed = suite.seed;
    session.ledger.emit(Event::SuiteStarted(Box::new(suite)));
    session.ledger.show(std::mem::take(&mut boot.output));
    notes.into_iter().chain(remarks).for_each(|(kind, text)| session.ledger.note(kind, text));
    load_errors::report(&mut boot, &mut session.ledger);

    let mut must_stop = || node.as_ref().is_some_and(Node::must_stop);
    let (loader, failed_fast) = match loader {
        Some(loader) => dispatch::dispatch(work, Some(loader), &boot, &mut session, &mut must_stop)?,
        None => (None, false),
    };
    if let Some(node) = node {
        return Ok(node.leave(loader, planned, &boot, &mut session));
    }
    session.ledger.settle_unretried();
    draw_conclusions(&mut session);
    let mut status = status(planned, &boot, &session);
    match loader {
        // An exit hook that judges the run, as SimpleCov's does, would fail it for having run nothing.
        Some(loader) if boot.is_spared && status == 0 => conclude::dismiss(loader, &mut session),
        Some(loader) => status = conclude::conclude(loader, &boot.survey, status, &mut session),
        None => {}
    }
    session.probes.finish(&mut session.ledger);
    Ok(finish(planned, status, failed_fast, seed, &mut session))
}

pub(crate) fn draw_conclusions(session: &mut Session<'_>) {
    let ledger = &mut session.ledger;
    for (kind, text) in [ledger.vetting.conclusions(session.config), ledger.quarantine.conclusions()].concat()
    {
        ledger.note(kind, text);
    }
}

/// Tells the ledger which tests are in quarantine and which are vetted. Returns what to tell the user.
fn scrutinize(selected: &[usize], boot: &Boot, session: &mut Session<'_>) -> Vec<(NoteKind, String)> {
    let (config, ledger) = (session.config, &mut session.ledger);
    if config.script.is_some() || boot.files.is_none() {
        return Vec::new();
    }
    let (mut quarantine, warnings) = Quarantine::open(config, &ledger.catalog, boot);
    let mut notes: Vec<_> = warnings.into_iter().map(|text| (NoteKind::Warning, text)).collect();
    if let Some(vet) = &config.vet {
        let (vetting, announcement) = Vetting::choose(vet, selected, &ledger.catalog, config);
        selected.iter().filter(|test| vetting.covers(**test)).for_each(|test| quarantine.suspend(*test));
        ledger.vetting = vetting;
        notes.push((NoteKind::Info, announcement));
    }
    ledger.quarantine = quarantine;
    notes
}

fn describe(boot: &Boot, work: &Work, planned: u64, session: &Session<'_>) -> Suite {
    let settings = [
        ("jobs", json!(work.mode.jobs)),
        ("squash", json!(work.mode.squash.name())),
        ("preload", json!(work.mode.preload.name())),
        ("debug", json!(work.lends_terminal)),
    ];
    let junit = boot.survey.junit.as_ref().map(|path| ("framework-junit", json!(path)));
    let shard = session.config.shard.as_ref().map(|shard| ("shard", json!(shard.to_string())));
    Suite {
        run: format!("{:032x}", fastrand::u128(..)).into(),
        start: session.ledger.start,
        seed: boot.files.as_ref().map(|_| boot.survey.seed),
        host: nix::unistd::gethostname().ok().map(|name| name.to_string_lossy().into_owned()),
        framework: Some(session.config.framework.name().to_owned()),
        environment: boot.survey.environment.clone(),
        planned: Some(planned),
        jobs: Some(work.mode.jobs),
        settings: settings
            .into_iter()
            .chain(junit)
            .chain(shard)
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        ..Suite::default()
    }
}

fn not_run(planned: u64, session: &Session<'_>) -> u64 {
    let tally = &session.ledger.tally;
    planned.saturating_sub(tally.counts.total - tally.outside_tests)
}

/// Green means that every selected test ran, and none failed.
pub(crate) fn status(planned: u64, boot: &Boot, session: &Session<'_>) -> i32 {
    let tally = &session.ledger.tally;
    let flaky = session.config.fail_on_flaky && tally.flaky > 0;
    match session.interruption {
        Some(interruption) => 128 + interruption.signal,
        None if tally.counts.failures() > 0 || flaky || not_run(planned, session) > 0 => FAILED,
        None if planned == 0 && !boot.is_spared => NO_TESTS,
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
        rerun: rerun::command(session.config, ledger, ledger.tally.failing_seed.or(seed)),
        ..Final::default()
    })));
    exit_code
}
