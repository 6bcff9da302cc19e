//! The `qa` command.

mod accept;
mod cli;
mod exit;
mod history;
mod home;
mod run;
mod s3;
mod values;

fn main() -> std::process::ExitCode {
    exit::conclude(cli::execute())
}
