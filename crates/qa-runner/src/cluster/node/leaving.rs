//! The end of a node's run. It is green only if the whole build is.

use std::time::{Duration, Instant};

use qa_coderef::Snapshot;
use qa_redis::Departure;
use qa_tapj::{Ending, Event, Final};

use super::Node;
use super::exchange::Exchange;
use crate::boot::Boot;
use crate::cluster::UNABLE;
use crate::process::{Peer, monotonic_microseconds};
use crate::run::{self, FAILED};
use crate::session::Session;
use crate::{conclude, rerun};

/// How long a node that was told to stop waits for Redis, to hand its units back.
const LAST_WAIT: Duration = Duration::from_secs(1);

impl Node {
    /// Runs the exit hooks, and hands back what this node holds. `planned` are the results of the whole build.
    pub(crate) fn leave(
        self,
        loader: Option<Peer>,
        planned: u64,
        boot: &Boot,
        session: &mut Session<'_>,
    ) -> u8 {
        let mut exchange = self.0.borrow_mut();
        // Otherwise the retry falls to another node.
        if exchange.standing.is_halted {
            session.ledger.settle_unretried();
        }
        run::draw_conclusions(session);
        flush(&mut exchange, None, session);

        let has_ended = exchange.standing.is_done || exchange.standing.is_halted;
        let is_whole = has_ended && exchange.loss.is_none() && session.interruption.is_none();
        let verdict = verdict(&exchange, planned, boot, session);
        let has_say = exchange.counts.total > 0 || (planned == 0 && !boot.is_spared);
        let status = match loader {
            Some(loader) if has_say => conclude::conclude(loader, &boot.survey, verdict, session),
            // Its exit hooks would judge a run of no tests, as SimpleCov's does.
            idle => {
                idle.into_iter().for_each(|loader| conclude::dismiss(loader, session));
                verdict
            }
        };
        session.probes.finish(&mut session.ledger);
        let departure = Departure {
            status: if is_whole && has_say { status } else { 0 },
            is_broken: !has_ended && session.interruption.is_none(),
            code_changed: exchange.snapshot.as_ref().is_some_and(Snapshot::changed_since),
        };
        let was_red = exchange.standing.is_red;
        flush(&mut exchange, Some(departure), session);
        let is_newly_red = exchange.standing.is_red && !was_red;
        let status = [status, exchange.standing.status, i32::from(is_newly_red || !has_ended)];
        finish(&exchange, status.into_iter().find(|status| *status != 0).unwrap_or(0), boot, session)
    }
}

fn flush(exchange: &mut Exchange, mut departure: Option<Departure>, session: &mut Session<'_>) {
    let began = Instant::now();
    while !exchange.flush(&mut departure, &mut session.ledger) {
        session.wait(&mut []);
        if session.interruption.is_some() && began.elapsed() > LAST_WAIT {
            exchange.lose("this node left before Redis had its last results".to_owned(), &mut session.ledger);
        }
    }
}

/// Before the exit hooks have had their word.
fn verdict(exchange: &Exchange, planned: u64, boot: &Boot, session: &Session<'_>) -> i32 {
    let is_green = exchange.standing.is_done && !exchange.standing.is_red && exchange.loss.is_none();
    match session.interruption {
        Some(interruption) => 128 + interruption.signal,
        None if !is_green || exchange.counts.failures() > 0 => FAILED,
        None if planned == 0 => run::status(planned, boot, session),
        None => session.ledger.tally.hook_status.unwrap_or(0),
    }
}

fn finish(exchange: &Exchange, status: i32, boot: &Boot, session: &mut Session<'_>) -> u8 {
    let Exchange { standing, counts, flaky, .. } = exchange;
    let is_own_doing = counts.failures() > 0 || (session.config.fail_on_flaky && *flaky > 0);
    let (ending, status) = match session.interruption {
        Some(interruption) => (Ending::Interrupted, 128 + interruption.signal),
        None if exchange.loss.is_some() => (Ending::Aborted, UNABLE),
        None if !standing.is_done && standing.is_halted => (Ending::FailedFast, status),
        None if !standing.is_done => (Ending::Aborted, status),
        None if standing.is_red && !is_own_doing => (Ending::FailedElsewhere, status.max(FAILED)),
        None => (Ending::Complete, status),
    };
    let ledger = &mut session.ledger;
    let exit_code = u8::try_from(status).unwrap_or(u8::MAX);
    let seed = ledger.tally.failing_seed.or(boot.files.as_ref().map(|_| boot.survey.seed));
    ledger.release(&Event::SuiteFinished(Box::new(Final {
        time: ledger.seconds_at(monotonic_microseconds()),
        counts: *counts,
        flaky: *flaky,
        ending,
        exit_code,
        rerun: rerun::command(session.config, ledger, seed).filter(|_| counts.failures() > 0),
        ..Final::default()
    })));
    exit_code
}
