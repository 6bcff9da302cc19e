//! Checkpoints: copies of a loader that wait in the middle of its boot, for later runs to go on from.

use std::collections::HashSet;
use std::path::Path;

use nix::unistd::{Pid, getpgrp, getpid};

use super::header;
use super::inputs::Stamps;
use super::position::{BootPosition, CheckpointKind};
use crate::error::Error;
use crate::process::{self, Channel, RubyProcess};
use crate::protocol::{BootOptions, Command, Message, files};
use crate::session::Session;

/// How many checkpoints may wait after a helper, such as one after spec_helper.rb and one after rails_helper.rb.
const MOST_HELPERS: usize = 2;

/// One checkpoint. Dropping it closes its channel, which ends the process.
pub(super) struct Checkpoint {
    kind: CheckpointKind,
    pub(super) position: BootPosition,
    channel: Channel,
    pid: Pid,
}

#[derive(Default)]
pub(super) struct Checkpoints {
    pub(super) all: Vec<Checkpoint>,
    /// The options with which they all booted.
    options: Option<BootOptions>,
    /// The reasons for not leaving a checkpoint that the user has been given.
    pub(super) explained: HashSet<String>,
}

impl Checkpoint {
    /// The process has sent its pid by the time that the loader reports it.
    pub(super) fn new(kind: CheckpointKind, position: BootPosition, mut channel: Channel) -> Option<Self> {
        channel.drain_messages();
        let Message::Forked { pid } = channel.receive()? else { return None };
        Some(Self { kind, position, channel, pid: Pid::from_raw(pid) })
    }

    /// Whether the process is alive, and the file at which it waits still begins with what was required for it.
    fn is_usable(&self, project: &Path) -> bool {
        let BootPosition { file, libraries, .. } = &self.position;
        let begins_so = |file: &String| header::requires(&project.join(file)).starts_with(libraries);
        process::is_alive(self.pid) && (libraries.is_empty() || file.as_ref().is_some_and(begins_so))
    }

    /// Forks a loader from the checkpoint. There is none if the checkpoint has died, or the run is over.
    pub(super) fn resume(&mut self, session: &mut Session<'_>) -> Result<Option<RubyProcess>, Error> {
        let channel = session.launcher.scratch.open_channel()?;
        let status_file = channel.path().with_extension(files::EXIT_STATUS_EXTENSION);
        self.channel.send(Command::Resume {
            channel: channel.path().display().to_string(),
            status_file: status_file.display().to_string(),
            qa: getpid().as_raw(),
            group: if session.config.output.debug { getpgrp().as_raw() } else { 0 },
        });
        while process::is_alive(self.pid) && !session.must_end_now() {
            session.wait(&mut [&mut self.channel]);
            match self.channel.receive() {
                None => {}
                Some(Message::Spawned { pid }) => {
                    session.launcher.watchdog.add(Pid::from_raw(pid));
                    return Ok(Some(RubyProcess::forked_by(self.pid, channel, pid, status_file)));
                }
                Some(message) => return Err(Error::Protocol(message.describe_as_unexpected())),
            }
        }
        Ok(None)
    }
}

impl Checkpoints {
    pub(super) fn clear(&mut self) {
        self.all.clear();
    }

    /// Keeps only a checkpoint from before any file of the project was looked for.
    pub(super) fn clear_listings(&mut self) {
        self.all.retain(|kept| {
            kept.kind == CheckpointKind::Start && !matches!(kept.position.found, Some(Some(_)))
        });
    }

    /// Drops the checkpoints that have gone stale. Returns the stops at which they would not have.
    pub(super) fn prune(&mut self, options: BootOptions, project: &Path) -> HashSet<String> {
        if self.options.as_ref() != Some(&options) {
            self.clear();
            self.options = Some(options);
        }
        let (mut stamps, mut edited) = (Stamps::default(), HashSet::new());
        self.all.retain(|checkpoint| {
            let changed = checkpoint.position.inputs.iter().find(|input| stamps.has_changed(input));
            edited.extend(changed.and_then(|input| input.stop.clone()));
            changed.is_none() && checkpoint.is_usable(project)
        });
        edited
    }

    /// Adds a checkpoint in the place of an older one of its kind, so that the number of processes is bounded.
    pub(super) fn add(&mut self, new: Checkpoint) {
        let room = if new.kind == CheckpointKind::Helper { MOST_HELPERS } else { 1 };
        let is_rival = |kept: &Checkpoint| kept.kind == new.kind;
        self.all.retain(|kept| !is_rival(kept) || kept.position.required != new.position.required);
        if self.all.iter().filter(|kept| is_rival(kept)).count() >= room
            && let Some(earliest) = self.all.iter().position(is_rival)
        {
            self.all.remove(earliest);
        }
        self.all.push(new);
    }
}
