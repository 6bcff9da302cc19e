//! `qa boot`: shows and ends the boot that `--keep-boot` has left.

use std::io::{self, Write};
use std::path::Path;

use qa_command::{Exit, Failure, Outcome};
use qa_report::count;
use qa_runner::{KeptBoot, KeptCheckpoint};
use serde_json::json;

use crate::output::{TextOrJson, print_json, write_stdout};

const NONE: &str = "No boot is kept for this project.";

/// Show or end the boot that --keep-boot has left loaded for this project
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa rspec --keep-boot spec/a_spec.rb:12
  qa boot status
  qa boot stop")]
pub(crate) struct Boot {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the processes that hold the boot
    Status {
        #[arg(long, value_enum, ignore_case = true, default_value_t)]
        format: TextOrJson,
    },
    /// End them, so that the next run boots afresh
    Stop,
}

impl Boot {
    pub(crate) fn execute(self, project: &Path) -> Outcome {
        let boot = KeptBoot::open(project)
            .map_err(|error| Failure::unable(format!("cannot look for a kept boot: {error}")))?;
        match self.action {
            Action::Status { format: TextOrJson::Json } => print_json(&json!({ "checkpoints": boot.list() })),
            Action::Status { .. } => write_stdout(|output| print_status(output, &boot.list())),
            Action::Stop => write_stdout(|output| match boot.stop() {
                0 => writeln!(output, "{NONE}"),
                ended => writeln!(output, "Stopped {}.", count(ended, "checkpoint")),
            }),
        }?;
        Ok(Exit::GREEN)
    }
}

fn print_status(output: &mut dyn Write, checkpoints: &[KeptCheckpoint]) -> io::Result<()> {
    if checkpoints.is_empty() {
        return writeln!(output, "{NONE}");
    }
    writeln!(output, "{:>8}  {:>5}  Checkpoint", "PID", "Files")?;
    for KeptCheckpoint { pid, files, place, changed } in checkpoints {
        let stale = changed.as_ref().map(|file| format!(" (stale: {file} changed)")).unwrap_or_default();
        writeln!(output, "{pid:>8}  {files:>5}  {place}{stale}")?;
    }
    Ok(())
}
