//! Gives workers the environment variables that suites written for parallel_tests expect.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use nix::unistd::Pid;
use qa_tapj::WorkerId;

use crate::Config;
use crate::protocol::Command;

pub(crate) struct Numbering {
    pid_file: PathBuf,
    first_is_one: bool,
}

impl Numbering {
    pub(crate) fn new(_config: &Config, scratch: &Path) -> io::Result<Self> {
        let first_is_one =
            env::var("PARALLEL_TEST_FIRST_IS_1").is_ok_and(|set| ["1", "true"].contains(&set.trim()));
        let numbering = Self { pid_file: scratch.join("pids.json"), first_is_one };
        numbering.list_pids([])?;
        Ok(numbering)
    }

    pub(crate) fn environment(&self, worker: WorkerId, workers: u32) -> Vec<(&'static str, String)> {
        let number = if worker.0 == 1 && !self.first_is_one { String::new() } else { worker.0.to_string() };
        vec![
            ("QA_WORKER", worker.0.to_string()),
            ("TEST_ENV_NUMBER", number),
            ("PARALLEL_TEST_GROUPS", workers.to_string()),
            ("PARALLEL_PID_FILE", self.pid_file.display().to_string()),
            ("DISABLE_SPRING", "1".to_owned()),
            // Keeps Rails from starting a pool of its own in each worker.
            ("PARALLEL_WORKERS", "1".to_owned()),
        ]
    }

    /// Adds to the `prepare` command what a loader must know of the workers to come.
    pub(crate) fn brief(&mut self, prepare: Command, _workers: u32) -> Command {
        prepare
    }

    /// parallel_tests' helpers wait for other workers by reading this list, so it is replaced whole.
    pub(crate) fn list_pids(&self, pids: impl IntoIterator<Item = Pid>) -> io::Result<()> {
        let pids: Vec<i32> = pids.into_iter().map(Pid::as_raw).collect();
        let draft = self.pid_file.with_extension("draft");
        fs::write(&draft, serde_json::to_vec(&pids)?)?;
        fs::rename(draft, &self.pid_file)
    }
}
