//! The `qa` command.

mod cli;
mod exit;
mod history;
mod home;

fn main() -> std::process::ExitCode {
    exit::conclude(cli::execute())
}
