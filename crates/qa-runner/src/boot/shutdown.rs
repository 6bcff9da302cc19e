//! Ends the loader, whose exit hooks have the last word on the exit status.

use std::time::Instant;

use qa_tapj::{Exit, Status};

use crate::process::{Death, RubyProcess};
use crate::protocol::{Command, Message, Numbers, SuiteInfo};
use crate::results::{AttemptReport, exception};
use crate::session::Session;

/// Ends the loader as the last process of a run. Returns `exit`, or what the framework's settings or an exit
/// hook made of it.
pub(crate) fn conclude(
    mut loader: RubyProcess,
    info: &SuiteInfo,
    exit: Exit,
    session: &mut Session<'_>,
) -> Exit {
    let results = |wanted: &[Status]| {
        let latest = session.ledger.latest.iter().zip(0..).filter(|_| info.wants_results);
        let matching =
            latest.filter_map(|(result, test)| Some([test, result.filter(|(s, _)| wanted.contains(s))?.1]));
        Numbers(matching.flatten().collect())
    };
    loader.channel.send(Command::Conclude {
        status: exit.0,
        outside_tests: session.ledger.tally.outside_tests > 0,
        passed: results(&[Status::Pass]),
        failed: results(&[Status::Fail, Status::Error]),
        pending: results(&[Status::Todo, Status::Omit]),
    });
    await_exit(loader, exit, true, session)
}

/// Ends a loader that has no run to conclude. Its exit hooks may have to undo what loading did, but it exits
/// as if it had failed, after which SimpleCov and its like report nothing.
pub(crate) fn discard(mut loader: RubyProcess, session: &mut Session<'_>) {
    loader.channel.send(Command::Depart { status: Exit::RED.0 });
    await_exit(loader, Exit::RED, false, session);
}

/// Follows a loader that has been told to exit with `exit` through its exit hooks.
fn await_exit(
    mut loader: RubyProcess,
    mut exit: Exit,
    shows_output: bool,
    session: &mut Session<'_>,
) -> Exit {
    let at_least_red = |exit: Exit| Exit(exit.0.max(Exit::RED.0));
    loader.restart_clock();
    let death = loop {
        if session.must_end_now() {
            return exit;
        }
        let status = loader.try_reap();
        while let Some(message) = loader.receive() {
            match message {
                Message::Concluded { status } => exit = Exit::from_code(status),
                // It concerns a worker that qa has killed.
                Message::Spawned { .. } | Message::Reaped { .. } => {}
                message => {
                    // Ruby may still exit with the status that it was given.
                    if !matches!(message, Message::Note { .. } | Message::Output { .. }) {
                        exit = at_least_red(exit);
                    }
                    session.handle_common_message(message, &mut loader);
                }
            }
        }
        if let Some(status) = status {
            break loader.explain_death(status);
        }
        session.check_clock(&mut loader, Instant::now(), |_| "an exit hook".to_owned());
        session.wait(&mut [&mut loader.channel]);
    };
    session.release(&loader);
    let output = loader.channel.take_remaining_output();
    let Death::Exit(code) = death else {
        session.ledger.hook_error("an exit hook", AttemptReport::error(exception::of_death(death), output));
        return at_least_red(exit);
    };
    if shows_output {
        session.ledger.show(output);
    }
    // An exit hook can turn a run red, but not green.
    if code == 0 { exit } else { Exit::from_code(code) }
}
