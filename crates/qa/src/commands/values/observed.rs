//! The run that `--check` makes for its probe. The run prints no results, and is not archived.

use std::io;
use std::path::PathBuf;

use qa_command::{Exit, Failure};
use qa_report::{Terminal, TerminalOptions, count, gist, message};
use qa_runner::Watch;
use qa_tapj::{Ending, Event, Final, Sink};

use crate::run::config;
use crate::run::request::RunRequest;

const MOST_FAILURES_NAMED: usize = 5;

pub(crate) struct Observed {
    pub(crate) exit: Exit,
    pub(crate) tests: u64,
    /// Whether some tests were selected, and all of them ran.
    pub(crate) is_whole: bool,
    /// A description of what went wrong, for a run that is not green.
    pub(super) outcome: String,
}

struct ObservingSink {
    terminal: Terminal,
    failures: Vec<String>,
    end: Final,
}

pub(super) fn observe(request: RunRequest, project: PathBuf, watch: Watch) -> Result<Observed, Failure> {
    let invocation = config::invocation(request.framework, None, Some(&request));
    let mut config = config::build(&request, project, invocation)?;
    request.flags.flakiness.apply(&mut config, None)?;
    config.probes =
        qa_runner::ProbeSettings { locals: Some(false), watch: Some(watch), ..Default::default() };
    (config.stdout_is_taken, config.terminal) = (true, false);

    let terminal =
        Terminal::new(TerminalOptions { live: true, results_to_stderr: true, ..TerminalOptions::default() });
    let mut listener = ObservingSink { terminal, failures: Vec::new(), end: Final::default() };
    let exit = Exit(qa_runner::run(&config, &mut listener)?);
    let ObservingSink { failures, end, .. } = listener;
    let outcome = match end.ending {
        Ending::Interrupted => "the run was interrupted".to_owned(),
        _ if end.counts.total == 0 => "no tests were found".to_owned(),
        _ if failures.is_empty() => format!("the suite ended with status {}", exit.0),
        _ => format!("the suite has {}{}", count(end.counts.failures(), "failure"), failures.concat()),
    };
    Ok(Observed {
        exit,
        tests: end.counts.total,
        is_whole: end.ending == Ending::Complete && end.counts.total > 0,
        outcome,
    })
}

impl Sink for ObservingSink {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::TestFinished(test)
                if test.last.status.is_failure() && self.failures.len() < MOST_FAILURES_NAMED =>
            {
                let cause = test.last.exception.as_ref().map(|exception| gist(message(exception), 100));
                self.failures.push(format!("\n  {}: {}", test.id, cause.unwrap_or_default()));
            }
            Event::SuiteFinished(end) => self.end = Final::clone(end),
            _ => {}
        }
        self.terminal.record(event)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.terminal.tick()
    }
}
