//! The run that `--check` makes for its probe. The run prints no results, and is not archived.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use qa_command::{Exit, Failure};
use qa_report::{Terminal, TerminalOptions, count, message, one_line_summary};
use qa_runner::{ObservedParameter, ProbeSettings};
use qa_tapj::probe::Probe;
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
    /// The slots that each parameter's arguments fell in.
    pub(super) slots: Vec<BTreeSet<usize>>,
}

struct ObservingSink {
    terminal: Terminal,
    failures: Vec<String>,
    end: Final,
    slots: Vec<BTreeSet<usize>>,
}

pub(super) fn observe(
    request: RunRequest,
    project: PathBuf,
    parameters: Vec<ObservedParameter>,
) -> Result<Observed, Failure> {
    let mut config = config::build(&request, project, config::rerun_command(&request, &request, None))?;
    request.flags.flakiness.apply(&mut config, None)?;
    let slots = vec![BTreeSet::new(); parameters.len()];
    config.output.probes =
        ProbeSettings { locals: Some(false), parameters: Some(parameters), ..Default::default() };
    (config.output.stdout_is_taken, config.output.terminal) = (true, false);

    let terminal =
        Terminal::new(TerminalOptions { live: true, results_to_stderr: true, ..TerminalOptions::default() });
    let mut listener = ObservingSink { terminal, failures: Vec::new(), end: Final::default(), slots };
    let exit = qa_runner::run(config, &mut listener)?.exit;
    let ObservingSink { failures, end, slots, .. } = listener;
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
        slots,
    })
}

impl Sink for ObservingSink {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::TestFinished(test)
                if test.last.status.is_failure() && self.failures.len() < MOST_FAILURES_NAMED =>
            {
                let cause =
                    test.last.exception.as_ref().map(|exception| one_line_summary(message(exception), 100));
                self.failures.push(format!("\n  {}: {}", test.id, cause.unwrap_or_default()));
            }
            &Event::Probed(Probe::Argument { parameter, slot }) => drop(self.slots[parameter].insert(slot)),
            Event::SuiteFinished(end) => self.end = Final::clone(end),
            _ => {}
        }
        self.terminal.record(event)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.terminal.tick()
    }
}
