//! A small process that outlives qa only to kill what qa left running, even after SIGKILL.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::unistd::Pid;

/// The watchdog's shell script. Each line of input replaces the list of pids, and the pipe closes however qa
/// ends.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
while read -r line; do targets=$line; done
for target in $targets; do kill -s KILL -- "-$target" "$target"; done
rm -rf -- "$1"
"#;

pub(crate) struct Watchdog {
    process: Child,
    pids: Vec<Pid>,
}

impl Watchdog {
    /// Starts the watchdog, which also removes `scratch` if qa is killed.
    pub(crate) fn start(scratch: &Path) -> io::Result<Self> {
        let process = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "qa-guardian"])
            .arg(scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { process, pids: Vec::new() })
    }

    /// Adds a process to those to be killed, with its group if it leads one.
    pub(crate) fn add(&mut self, pid: Pid) {
        self.pids.push(pid);
        self.update();
    }

    pub(crate) fn remove(&mut self, pid: Pid) {
        if self.pids.contains(&pid) {
            self.pids.retain(|known| *known != pid);
            self.update();
        }
    }

    fn update(&mut self) {
        let line: String = self.pids.iter().map(|pid| format!("{pid} ")).chain(["\n".to_owned()]).collect();
        // A test may have killed the watchdog, which is no reason to stop the run.
        let _ = self.process.stdin.as_mut().map(|pipe| pipe.write_all(line.as_bytes()));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.pids.iter().copied().for_each(super::os::kill_with_group);
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
