//! The `qa` command.

mod cli;
mod exit;
mod history;
mod home;
mod run;
mod s3;

fn main() -> std::process::ExitCode {
    exit::conclude(cli::execute())
}
