//! Ends the loader, whose exit hooks have the last word on the exit status.

use std::time::Instant;

use qa_tapj::Status;

use crate::failure;
use crate::ledger::Report;
use crate::process::{Death, Peer};
use crate::protocol::{Command, Message};
use crate::session::Session;
use crate::survey::Survey;

/// Returns `status`, or what the framework's settings or an exit hook made of it.
pub(crate) fn conclude(mut loader: Peer, survey: &Survey, status: i32, session: &mut Session<'_>) -> i32 {
    loader.channel.send(command(survey, status, session));
    await_exit(loader, status, true, session)
}

/// Ends a loader that has no run to conclude. Its exit hooks may have to undo what loading did, but it exits
/// as if it had failed, after which SimpleCov and its like report nothing.
pub(crate) fn dismiss(mut loader: Peer, session: &mut Session<'_>) {
    loader.channel.send(Command::new("depart").field("status", 1));
    await_exit(loader, 1, false, session);
}

/// Follows a loader that has been told to exit with `status` through its exit hooks.
fn await_exit(mut loader: Peer, mut status: i32, shows_output: bool, session: &mut Session<'_>) -> i32 {
    loader.restart_clock();
    let death = loop {
        if session.must_end_now() {
            return status;
        }
        let ended = loader.try_reap().inspect(|_| loader.channel.drain_messages());
        while let Some(message) = loader.receive() {
            match message {
                Message::Concluded { status: chosen } => status = chosen,
                Message::Note { kind, text } => session.ledger.note(kind, text),
                Message::HookFailed { label, failure } => {
                    // Ruby may still exit with the status that it was given.
                    status = status.max(1);
                    session.ledger.hook_error(&label, Report::error(failure, loader.channel.take_output()));
                }
                _ => {}
            }
        }
        if let Some((code, signal)) = ended {
            break loader.explain_death(code, signal);
        }
        session.check_clock(&mut loader, Instant::now(), |_| "an exit hook".to_owned());
        session.wait(&mut [&mut loader.channel]);
    };
    session.release(&loader);
    let output = loader.channel.take_remaining_output();
    match death {
        // An exit hook can turn a run red, but not green.
        Death::Exit(code) => {
            if shows_output {
                session.ledger.show(output);
            }
            if code == 0 { status } else { code }
        }
        death => {
            session.ledger.hook_error("an exit hook", Report::error(failure::of_death(death), output));
            status.max(1)
        }
    }
}

fn command(survey: &Survey, status: i32, session: &Session<'_>) -> Command {
    let tally = &session.ledger.tally;
    let results = |wanted: &'static [Status]| {
        let latest = tally.latest.iter().enumerate().filter(|_| survey.wants_results);
        let matching = latest
            .filter_map(move |(test, result)| Some((test, result.filter(|(s, _)| wanted.contains(s))?.1)));
        matching.flat_map(|(test, microseconds)| [test as u64, microseconds])
    };
    Command::new("conclude")
        .field("status", status)
        .flag("outside_tests", tally.outside_tests > 0)
        .numbers("passed", results(&[Status::Pass]))
        .numbers("failed", results(&[Status::Fail, Status::Error]))
        .numbers("pending", results(&[Status::Todo, Status::Omit]))
}
