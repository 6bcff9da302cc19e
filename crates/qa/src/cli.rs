//! The command line.

use std::path::PathBuf;

use clap::Parser;

use crate::exit::Outcome;
use crate::{history, home};

#[derive(Parser)]
#[command(name = "qa", version)]
struct Cli {
    #[arg(long, global = true, default_value = home::HOME)]
    archive: PathBuf,
    #[command(subcommand)]
    command: history::Command,
}

pub(crate) fn execute() -> Outcome {
    let cli = Cli::parse();
    cli.command.execute(&cli.archive)
}
