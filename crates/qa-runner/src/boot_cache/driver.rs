//! Starts a run's loader from the best checkpoint, and leads it through the stops of its boot.

use std::collections::HashSet;
use std::path::PathBuf;

use qa_tapj::{NoteKind, WorkerId};

use super::checkpoint::{Checkpoint, Checkpoints};
use super::header;
use super::position::{BootPosition, CheckpointKind};
use crate::boot::{Boot, BootDriver};
use crate::error::Error;
use crate::process::{Channel, RubyProcess, Scratch};
use crate::protocol::{BootOptions, Command, Message};
use crate::session::Session;

pub(super) struct CheckpointDriver<'a> {
    checkpoints: &'a mut Checkpoints,
    /// The folder for the channels of checkpoints, which outlive the run.
    scratch: &'a mut Scratch,
    position: BootPosition,
    /// The stops that come just before what has been edited.
    edited: HashSet<String>,
    load_path: Vec<PathBuf>,
    /// The leading requires of the first test file.
    header: Vec<String>,
    /// The checkpoint that the loader has been asked to leave.
    requested: Option<(CheckpointKind, Channel)>,
}

impl BootDriver for CheckpointDriver<'_> {
    fn launch(&mut self, boot: &mut Boot, session: &mut Session<'_>) -> Result<RubyProcess, Error> {
        let (options, project) = (session.launcher.boot_options(session.seed), &session.config.project);
        self.load_path = options.load_path.iter().map(|folder| project.join(folder)).collect();
        self.edited = self.checkpoints.prune(options, project);
        (self.position, self.header, self.requested) = Default::default();

        let all = &mut self.checkpoints.all;
        all.sort_by_key(|checkpoint| (checkpoint.position.inputs.len(), checkpoint.position.required.len()));
        for checkpoint in all.iter_mut().rev() {
            let files = checkpoint.position.found.clone().map(|found| boot.choose_files(found, session));
            let header = files.as_deref().map(|files| header_of(files, session)).unwrap_or_default();
            if header.starts_with(&checkpoint.position.required)
                && let Some(loader) = checkpoint.resume(session)?
            {
                tracing::debug!(before = checkpoint.position.file, "resumed from a checkpoint");
                (self.position, self.header, boot.files) = (checkpoint.position.resumed(), header, files);
                return Ok(loader);
            }
        }
        let options = BootOptions { keep: true, ..session.launcher.boot_options(session.seed) };
        session.launcher.launch(WorkerId(1), options)
    }

    fn handle_message(
        &mut self,
        message: Message,
        boot: &mut Boot,
        loader: &mut RubyProcess,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        match message {
            Message::Booted { files: found } => {
                let files = boot.choose_files(found.clone(), session);
                (self.position.found, self.header) = (Some(found), header_of(&files, session));
                boot.files = Some(files);
            }
            Message::StoppedAt { file, inputs } => {
                // From now on the loader is doing the first file's requires.
                boot.loading = boot.files.iter().flatten().next().cloned().or(boot.loading.take());
                self.position.add(inputs);
                loader.channel.send(self.next_command(file, boot, session)?);
            }
            Message::Kept { inputs } => {
                self.position.add(inputs);
                if let Some((kind, channel)) = self.requested.take()
                    && let Some(checkpoint) = Checkpoint::new(kind, self.position.clone(), channel)
                {
                    self.checkpoints.add(checkpoint);
                }
            }
            Message::Unkeepable { reason } => {
                let text =
                    format!("the suite {reason} while it boots, so every run repeats that part of the boot");
                if self.checkpoints.explained.insert(reason) {
                    session.ledger.note(NoteKind::Info, text);
                }
            }
            message => boot.handle_message(message, loader, session)?,
        }
        Ok(())
    }
}

impl<'a> CheckpointDriver<'a> {
    pub(super) fn new(checkpoints: &'a mut Checkpoints, scratch: &'a mut Scratch) -> Self {
        let (position, edited, load_path, header, requested) = Default::default();
        Self { checkpoints, scratch, position, edited, load_path, header, requested }
    }

    /// What a loader is to do next that has stopped before `file`, or else before the test files.
    fn next_command(
        &mut self,
        file: Option<String>,
        boot: &Boot,
        session: &Session<'_>,
    ) -> Result<Command, Error> {
        let kind = self.position.stop(file.clone(), &self.header, &self.edited, &self.load_path);
        if let Some(kind) = kind.filter(|_| boot.failures.is_empty()) {
            let channel = self.scratch.open_channel()?;
            let file = file.map(|file| session.config.project.join(file));
            let libraries = file.map(|file| self.position.take_libraries(&file, &self.load_path).to_vec());
            let keep = Command::Keep {
                channel: channel.path().display().to_string(),
                libraries: libraries.unwrap_or_default(),
            };
            self.requested = Some((kind, channel));
            return Ok(keep);
        }
        self.position.move_on();
        Ok(match self.header.get(self.position.required.len()) {
            _ if file.is_some() => Command::Continue {},
            Some(feature) => {
                self.position.required.push(feature.clone());
                Command::Require { feature: feature.clone() }
            }
            None => Command::Load { files: boot.files.clone().unwrap_or_default() },
        })
    }
}

fn header_of(files: &[String], session: &Session<'_>) -> Vec<String> {
    files.first().map(|file| header::requires(&session.config.project.join(file))).unwrap_or_default()
}
