//! A command that is still running. Tests wait for files and lines, never for time to pass.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{Output, Run};

/// Only a hang takes this long, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(240);

/// Returns whether `condition` came true before the deadline.
#[must_use]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > DEADLINE {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

pub(crate) struct Background {
    child: Child,
    title: String,
    root: PathBuf,
    /// Files rather than pipes, which a stray grandchild could hold open.
    streams: [PathBuf; 2],
    tapj: Option<PathBuf>,
}

impl Background {
    pub(super) fn spawn(command: &mut Command, title: String, root: PathBuf, streams: [PathBuf; 2]) -> Self {
        let [stdout, stderr] =
            streams.each_ref().map(|path| File::options().create(true).append(true).open(path).unwrap());
        let child = command.stdout(stdout).stderr(stderr).process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {title}: {error}"));
        Self { child, title, root, streams, tapj: None }
    }

    pub(super) fn saving(mut self, tapj: PathBuf) -> Self {
        self.tapj = Some(tapj);
        self
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().try_into().unwrap())
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// As a terminal sends Ctrl-C.
    pub(crate) fn signal_group(&self, signal: Signal) {
        killpg(self.pid(), signal).unwrap();
    }

    /// Waits until a file of the project has something in it, and returns that.
    #[track_caller]
    pub(crate) fn wait_for_file(&mut self, name: &str) -> String {
        let path = self.root.join(name);
        self.wait_for(name, |_| fs::metadata(&path).is_ok_and(|file| file.len() > 0));
        fs::read_to_string(path).unwrap()
    }

    /// Waits until standard output or standard error has this text.
    #[track_caller]
    pub(crate) fn wait_for_text(&mut self, text: &str) {
        self.wait_for(text, |command| command.so_far(0).text().contains(text));
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Output {
        let ended = wait_until(|| self.has_ended());
        assert!(ended, "it never ended: {}", self.so_far(-1));
        let status = self.child.wait().unwrap();
        self.so_far(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap())
    }

    /// Waits for a run that `Project::start` began.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Run {
        let tapj = self.tapj.take().expect("not a run of tests");
        Run::read(self.wait(), &tapj)
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let in_time = wait_until(|| condition(self) || self.has_ended());
        assert!(in_time && condition(self), "{what:?} never came: {}", self.so_far(-1));
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub(crate) fn so_far(&self, status: i32) -> Output {
        let [stdout, stderr] = self
            .streams
            .each_ref()
            .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
        Output { title: self.title.clone(), status, stdout, stderr }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if !self.has_ended() {
            self.signal_group(Signal::SIGKILL);
            self.child.wait().unwrap();
        }
    }
}
