//! A loader or worker as qa sees it: a channel, a pid, perhaps a child, and a deadline.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Channel, os};
use crate::Config;
use crate::protocol::{Message, Raised};

/// How long a process that has run out of time gets to say where its threads stand.
const TIME_FOR_STACKS: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) enum Death {
    Exit(i32),
    Signal(i32),
    Timeout { limit: Duration, threads: Vec<Raised> },
}

pub(crate) struct Peer {
    pub(crate) channel: Channel,
    /// Unknown for a moment, while the loader forks.
    pid: Option<Pid>,
    /// Present for a loader. A worker is reaped by the loader that forked it, which tells qa.
    process: Option<Launched>,
    /// The fork that is using the channel for now.
    child: Option<Pid>,
    watch: Watch,
}

enum Launched {
    Cold(Child),
    /// Its parent writes its exit code and signal to the file `ending`, and then signals qa.
    Resumed {
        parent: Pid,
        ending: PathBuf,
    },
}

enum Watch {
    /// It is waiting for qa.
    Off,
    Working {
        since: Instant,
        named: bool,
    },
    AskedForStacks {
        at: Instant,
        limit: Duration,
    },
    Killed {
        limit: Duration,
        threads: Vec<Raised>,
    },
}

impl Peer {
    pub(super) fn launched(channel: Channel, process: Child) -> Self {
        let pid = Some(Pid::from_raw(process.id() as i32));
        Self { pid, process: Some(Launched::Cold(process)), ..Self::awaited(channel) }
    }

    /// A loader that a checkpoint has forked.
    pub(crate) fn resumed(channel: Channel, pid: i32, parent: Pid, ending: PathBuf) -> Self {
        let process = Some(Launched::Resumed { parent, ending });
        Self { pid: Some(Pid::from_raw(pid)), process, ..Self::awaited(channel) }
    }

    /// A worker that the loader is about to fork.
    pub(crate) fn awaited(channel: Channel) -> Self {
        let watch = Watch::Working { since: Instant::now(), named: false };
        Self { channel, pid: None, process: None, child: None, watch }
    }

    pub(crate) fn pid(&self) -> Option<Pid> {
        self.pid
    }

    pub(crate) fn set_pid(&mut self, pid: i32) {
        self.pid = Some(Pid::from_raw(pid));
    }

    pub(crate) fn set_child(&mut self, pid: i32) {
        self.child = Some(Pid::from_raw(pid));
    }

    pub(crate) fn is_launched(&self) -> bool {
        self.process.is_some()
    }

    /// Once its time is up, all that counts is where it stood, whatever it still manages to finish.
    pub(crate) fn receive(&mut self) -> Option<Message> {
        loop {
            match (self.channel.receive()?, &self.watch) {
                (Message::Stacks { threads }, &Watch::AskedForStacks { limit, .. }) => {
                    self.time_out(limit, threads)
                }
                // Someone else sent the signal, and the process now waits to be killed.
                (Message::Stacks { .. }, Watch::Off | Watch::Working { .. }) => self.signal(Signal::SIGKILL),
                (message @ (Message::Reaped { .. } | Message::Forked { .. }), _) => return Some(message),
                (message, Watch::Off | Watch::Working { .. }) => return Some(message),
                _ => {}
            }
        }
    }

    /// The next step gets the whole of the time allowed.
    pub(crate) fn restart_clock(&mut self) {
        if matches!(self.watch, Watch::Off | Watch::Working { .. }) {
            self.watch = Watch::Working { since: Instant::now(), named: false };
        }
    }

    pub(crate) fn stop_clock(&mut self) {
        self.watch = Watch::Off;
    }

    /// Enforces the timeout. Without one it returns true, once, when the step has outlasted qa's patience.
    pub(crate) fn check_clock(&mut self, config: &Config, now: Instant) -> bool {
        match (&mut self.watch, config.timeout) {
            (Watch::Working { since, .. }, Some(limit)) if now > *since + limit => {
                self.watch = Watch::AskedForStacks { at: now, limit };
                self.active().map(|pid| kill(pid, Signal::SIGIO));
            }
            (Watch::Working { since, named }, None) if now > *since + config.patience => {
                return !std::mem::replace(named, true);
            }
            (&mut Watch::AskedForStacks { at, limit }, _) if now > at + TIME_FOR_STACKS => {
                self.time_out(limit, Vec::new());
            }
            _ => {}
        }
        false
    }

    fn time_out(&mut self, limit: Duration, threads: Vec<Raised>) {
        self.watch = Watch::Killed { limit, threads };
        self.signal(Signal::SIGKILL);
    }

    fn active(&self) -> Option<Pid> {
        self.child.or(self.pid)
    }

    /// Signals the process that is at work, and its subprocesses.
    pub(crate) fn signal(&self, signal: Signal) {
        self.active().inspect(|pid| os::signal_family(*pid, signal));
    }

    pub(crate) fn kill(&self) {
        self.pid.inspect(|pid| os::kill_with_group(*pid));
    }

    /// After its death: its child, and whatever its tests left running.
    pub(crate) fn kill_survivors(&self) {
        self.child.inspect(|pid| os::signal_family(*pid, Signal::SIGKILL));
        self.pid.inspect(|pid| os::kill_group(*pid));
    }

    /// The exit code and signal of a process that qa started, once it has ended.
    pub(crate) fn try_reap(&mut self) -> Option<(Option<i32>, Option<i32>)> {
        match self.process.as_mut()? {
            Launched::Cold(child) => child.try_wait().ok()?.map(|status| (status.code(), status.signal())),
            Launched::Resumed { parent, ending } => {
                let is_lost = !os::is_alive(*parent) && !self.pid.is_some_and(os::is_alive);
                let told = std::fs::read(ending).ok().and_then(|text| serde_json::from_slice(&text).ok());
                told.or(is_lost.then_some((None, Some(Signal::SIGKILL as i32))))
            }
        }
    }

    /// Why the process that was at work ended. Call it when its last messages have been read.
    pub(crate) fn explain_death(&mut self, code: Option<i32>, signal: Option<i32>) -> Death {
        match std::mem::replace(&mut self.watch, Watch::Off) {
            Watch::Killed { limit, threads } => Death::Timeout { limit, threads },
            Watch::AskedForStacks { limit, .. } => Death::Timeout { limit, threads: Vec::new() },
            _ => signal.map_or(Death::Exit(code.unwrap_or(1)), Death::Signal),
        }
    }

    pub(crate) fn forget_child(&mut self) -> Option<Pid> {
        self.child.take()
    }
}
