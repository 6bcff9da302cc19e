//! `--list`: prints the selected tests, and runs none.

use qa_command::{Exit, Outcome, tell};
use qa_report::{Terminal, TerminalOptions};
use qa_runner::Config;
use qa_tapj::{Event, Sink};

use crate::output::{RunFormat, print_json, write_stdout};

pub(super) fn execute(mut config: Config, format: RunFormat) -> Outcome {
    config.output.stdout_is_taken = true;
    let mut events = Vec::new();
    let listed = qa_runner::list(config, &mut events);
    let mut terminal =
        Terminal::new(TerminalOptions { results_to_stderr: true, ..TerminalOptions::default() });
    for event in &events {
        match event {
            Event::TestFinished(error) => {
                let cause =
                    error.last.exception.iter().map(|cause| format!("{}: {}", cause.class, cause.message));
                tell(format!("{} did not load. {}", error.label, cause.collect::<String>()));
            }
            event => drop(terminal.record(event)),
        }
    }
    let (tests, status) = listed?;
    if tests.is_empty() && status != Exit::GREEN && format == RunFormat::Text {
        tell("no tests were found");
    }
    match format {
        RunFormat::Text => {
            write_stdout(|out| tests.iter().try_for_each(|test| writeln!(out, "{}", test.id.as_str())))?
        }
        RunFormat::Tapj => print_json(&tests)?,
    }
    Ok(status)
}
