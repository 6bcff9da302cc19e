//! A copy of a loader that waits in the middle of its boot, for later runs to go on from.

use nix::unistd::{Pid, getpgrp, getpid};

use super::header;
use super::trail::{Place, Trail};
use crate::process::{self, Channel, Peer};
use crate::protocol::{Command, Message};
use crate::session::Session;
use crate::{Config, Error};

/// Dropping it closes its channel, which ends the process.
pub(super) struct Checkpoint {
    pub(super) place: Place,
    pub(super) trail: Trail,
    channel: Channel,
    pid: Pid,
}

impl Checkpoint {
    /// The process has told its pid by the time that the loader reports it.
    pub(super) fn new(place: Place, trail: Trail, mut channel: Channel) -> Option<Self> {
        channel.drain_messages();
        let Message::Forked { pid } = channel.receive()? else { return None };
        Some(Self { place, trail, channel, pid: Pid::from_raw(pid) })
    }

    /// Whether it is there, and the file at which it waits still begins with what was required for it.
    pub(super) fn stands(&self, config: &Config) -> bool {
        let Trail { file, libraries, .. } = &self.trail;
        let begins_so = |file: &String| header::requires(&config.project.join(file)).starts_with(libraries);
        process::is_alive(self.pid) && (libraries.is_empty() || file.as_ref().is_some_and(begins_so))
    }

    /// None if it has died, or the user would not wait.
    pub(super) fn resume(&mut self, session: &mut Session<'_>) -> Result<Option<Peer>, Error> {
        let channel = session.scratch.open_channel().map_err(Error::system("make pipes"))?;
        let ending = channel.path().with_extension("ending");
        self.channel.send(
            Command::new("resume")
                .field("channel", channel.path().display())
                .field("ending", ending.display())
                .field("qa", getpid())
                .field("group", if session.config.debug { getpgrp().as_raw() } else { 0 }),
        );
        while process::is_alive(self.pid) && !session.must_end_now() {
            session.wait(&mut [&mut self.channel]);
            if let Some(Message::Spawned { pid }) = self.channel.receive() {
                session.guardian.watch(Pid::from_raw(pid));
                return Ok(Some(Peer::resumed(channel, pid, self.pid, ending)));
            }
        }
        Ok(None)
    }
}
