//! `--stress`. Workers and their subprocesses are paused at random, as on a machine with too much to do.
//!
//! Competing for the CPU would need a busy loop for every core, starve the user's other programs, and still
//! delay a woken thread by only milliseconds. A pause costs nothing, and holds up CPU and I/O alike.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};

use crate::error::Error;
use crate::process::{children, namespace};
use crate::protocol::{ConditionOptions, files};

/// Many runs are brief, so that a pause falls into even a short wait.
const RUNS: Spells = Spells { short: 1..8, long: 8..40, share_of_long: 0.5 };
const PAUSES: Spells = Spells { short: 20..80, long: 80..250, share_of_long: 0.25 };

/// Each line names the processes that are paused. The pipe closes when qa ends, however it ends.
const RESCUE_SCRIPT: &str = r#"
trap '' HUP INT TERM
while read -r line; do paused=$line; done
for pid in $paused; do kill -s CONT "$pid"; done
"#;

pub(super) struct Stress {
    /// While this folder exists, each worker that starts puts a file in it, named by its pid.
    roll: PathBuf,
    pids: String,
    pauser: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Stress {
    pub(super) fn start(scratch: &Path, at_once: bool) -> Result<Self, Error> {
        let visible = fs::metadata("/proc/thread-self/children").and_then(|_| namespace("pid"));
        let pids = visible.map_err(|error| {
            Error::Installation(format!(
                "stress needs Linux's /proc/PID/task/TID/children to find the workers: {error}. \
                 Try it in a Linux container."
            ))
        })?;
        let roll = scratch.join(files::STRESSED);
        let (stop, stopped) = mpsc::channel();
        let pauser = Pauser::new(roll.clone(), stopped).map_err(Error::system("start /bin/sh"))?;
        let thread =
            thread::Builder::new().spawn(|| pauser.run()).map_err(Error::system("start a thread"))?;
        let stress = Self { roll, pids, pauser: Some((stop, thread)) };
        stress.switch(at_once).map_err(Error::system("write to the temporary folder"))?;
        Ok(stress)
    }

    /// Decides for the workers that start from now on.
    pub(super) fn switch(&self, on: bool) -> io::Result<()> {
        match (on, self.roll.exists()) {
            (true, false) => fs::create_dir(&self.roll),
            (false, true) => fs::remove_dir_all(&self.roll),
            _ => Ok(()),
        }
    }

    pub(super) fn add_boot_options(&self, options: &mut ConditionOptions) {
        options.conditions.push("stress");
        options.stress_roll = Some(self.roll.display().to_string());
        options.pids = Some(self.pids.clone());
    }
}

impl Drop for Stress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.pauser.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Random lengths of time, in milliseconds.
struct Spells {
    short: Range<u64>,
    long: Range<u64>,
    share_of_long: f32,
}

impl Spells {
    fn draw(self) -> u64 {
        fastrand::u64(if fastrand::f32() < self.share_of_long { self.long } else { self.short })
    }
}

struct Pauser {
    roll: PathBuf,
    stopped: Receiver<()>,
    /// Resumes whatever is paused if qa is killed.
    rescuer: Child,
}

impl Pauser {
    fn new(roll: PathBuf, stopped: Receiver<()>) -> io::Result<Self> {
        let rescuer = process::Command::new("/bin/sh")
            .args(["-c", RESCUE_SCRIPT, "qa-stress"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { roll, stopped, rescuer })
    }

    fn run(mut self) {
        while self.wait(Duration::from_millis(RUNS.draw())) {
            self.pause(self.targets());
        }
        let _ = self.rescuer.wait();
    }

    /// Returns whether to go on.
    fn wait(&self, time: Duration) -> bool {
        self.stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// Only qa's own descendants count, since the pid of a worker that has died may be another program's by now.
    fn targets(&self) -> Vec<Pid> {
        let files = fs::read_dir(&self.roll).into_iter().flatten().flatten();
        let workers: HashSet<Pid> =
            files.filter_map(|file| file.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect();
        let (mut targets, mut unvisited) = (Vec::new(), Vec::new());
        unvisited.extend((!workers.is_empty()).then(|| (getpid(), false)));
        while let Some((pid, is_in_worker)) = unvisited.pop() {
            let is_in_worker = is_in_worker || workers.contains(&pid);
            targets.extend(is_in_worker.then_some(pid));
            unvisited.extend(children(pid).into_iter().map(|child| (child, is_in_worker)));
        }
        targets
    }

    /// All stop together, but some resume early, so that a test also gets ahead of its subprocesses.
    fn pause(&mut self, targets: Vec<Pid>) {
        if targets.is_empty() {
            return;
        }
        let length = PAUSES.draw();
        let share = || if fastrand::u8(..4) == 0 { fastrand::u64(..length) } else { length };
        let mut pauses: Vec<_> = targets.iter().map(|pid| (Duration::from_millis(share()), *pid)).collect();
        pauses.sort_unstable();

        self.tell_rescuer(&targets);
        let start = Instant::now();
        for pid in targets {
            let _ = kill(pid, Signal::SIGSTOP);
        }
        for (length, pid) in pauses {
            self.wait(length.saturating_sub(start.elapsed()));
            let _ = kill(pid, Signal::SIGCONT);
        }
        self.tell_rescuer(&[]);
    }

    fn tell_rescuer(&mut self, paused: &[Pid]) {
        let line: String = paused.iter().map(|pid| format!("{pid} ")).chain(["\n".to_owned()]).collect();
        let _ = self.rescuer.stdin.as_mut().map(|pipe| pipe.write_all(line.as_bytes()));
    }
}
