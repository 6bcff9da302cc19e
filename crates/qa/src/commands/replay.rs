//! `qa replay`: an archived run again, process by process.

use std::path::PathBuf;

use qa_command::{Failure, Outcome};
use qa_diagnose::{ReplayOptions, Sinks};
use qa_history::{ArchiveLocation, archive_recorder};
use qa_report::{Terminal, TerminalOptions};
use qa_tapj::Writer;

use crate::output::{RunFormat, tapj_on_stdout};
use crate::overwrite::{OutputFile, OutputKind, OutputPaths};

/// Run an archived run again, with each process's seed, warm-up and order of tests
///
/// Nothing is retried or quarantined, and the replay is no evidence for `qa flaky`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa replay last                            The latest run that was not itself a replay
  qa replay 42 --test 'adds up'             Only the process that held this test
  qa replay 42 --test 'adds up' --debug     The same, with a terminal for binding.irb")]
pub(crate) struct Replay {
    /// A number from `qa runs`, the start of a run's id, or `last`
    run: String,
    /// Replay only the process that held this test: an id, FILE:LINE, or part of a name
    #[arg(long, value_name = "TEST")]
    test: Option<String>,
    /// Run one job that has the terminal, so that binding.irb and debuggers work
    #[arg(long)]
    debug: bool,
    /// What to print on standard output
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: RunFormat,
    /// Save the replay as a TAP-J stream
    #[arg(long, value_name = "FILE")]
    save_tapj: Option<PathBuf>,
}

impl Replay {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        if let Some(path) = &self.save_tapj {
            OutputPaths::new(Some(&location.folder)).add(path, OutputKind::Tapj)?;
        }
        let options = ReplayOptions {
            run: self.run.clone(),
            test: self.test.clone(),
            debug: self.debug,
            stdout_is_taken: self.format == RunFormat::Tapj,
            saved_file: self.save_tapj.clone(),
        };
        options.replay(location, || self.sinks(location))
    }

    fn sinks(&self, location: &ArchiveLocation) -> Result<Sinks, Failure> {
        let mut sinks = vec![("the archive".to_owned(), archive_recorder(&location.folder))];
        if let Some(path) = &self.save_tapj {
            let file = OutputFile::check(path)?;
            sinks.push((path.display().to_string(), Box::new(Writer::new(file))));
        }
        let is_data = self.format == RunFormat::Tapj;
        if is_data {
            sinks.push(("to standard output".to_owned(), tapj_on_stdout()));
        }
        let options =
            TerminalOptions { live: !self.debug, results_to_stderr: is_data, ..TerminalOptions::default() };
        sinks.push(("to standard output".to_owned(), Box::new(Terminal::new(options))));
        Ok(sinks)
    }
}
