//! The `qa` command.

mod cli;
mod exit;
mod history;
mod home;
mod run;

fn main() -> std::process::ExitCode {
    exit::conclude(cli::execute())
}
