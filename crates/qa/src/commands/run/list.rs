//! `--list`: prints the selected tests, and runs none.

use qa_command::{Exit, Outcome, tell};
use qa_report::{Terminal, TerminalOptions, printable};
use qa_runner::Config;
use qa_tapj::{Event, Sink};

use crate::output::{RunFormat, write_stdout};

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
    write_stdout(|out| match format {
        RunFormat::Text => tests.iter().try_for_each(|test| writeln!(out, "{}", printable(test.id.as_str()))),
        RunFormat::Tapj => writeln!(out, "{}", serde_json::to_string_pretty(&tests)?),
    })?;
    Ok(status)
}
