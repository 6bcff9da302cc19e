//! Starts a run's loader from the best checkpoint, and leads it through the stops of its boot.

use std::collections::HashSet;
use std::path::PathBuf;

use qa_tapj::{NoteKind, WorkerId};

use super::checkpoint::Checkpoint;
use super::inputs::Told;
use super::trail::{Place, Trail};
use super::{Standby, header};
use crate::boot::Boot;
use crate::process::{self, Channel, Peer};
use crate::protocol::Command;
use crate::session::Session;
use crate::{Conditions, Error};

pub(crate) struct Keeper {
    standby: Standby,
    trail: Trail,
    /// The stops that come just before what has been edited.
    edited: HashSet<String>,
    load_path: Vec<PathBuf>,
    /// The leading requires of the first test file.
    header: Vec<String>,
    /// The checkpoint that the loader has been asked to leave.
    asked: Option<(Place, Channel)>,
}

impl Keeper {
    /// Gives `boot` a keeper, if the run can use one.
    pub(crate) fn launch(boot: &mut Boot, session: &mut Session<'_>) -> Result<Peer, Error> {
        let config = session.config;
        let Some(standby) = config.standby.clone().filter(|_| is_keepable(session)) else {
            return process::launch(session, WorkerId(1), session.seed);
        };
        let settings = process::boot_command(session, None, config.seed).into_line();
        let edited = standby.pool().prune(settings, config);
        let load_path =
            session.targets.load_path(config).iter().map(|folder| config.project.join(folder)).collect();
        let mut keeper =
            Self { standby, trail: Trail::default(), edited, load_path, header: Vec::new(), asked: None };
        let loader = match keeper.resume(boot, session)? {
            Some(loader) => loader,
            None => process::launch_to_keep(session)?,
        };
        boot.keeper = Some(Box::new(keeper));
        Ok(loader)
    }

    fn resume(&mut self, boot: &mut Boot, session: &mut Session<'_>) -> Result<Option<Peer>, Error> {
        let standby = self.standby.clone();
        let mut checkpoints = std::mem::take(&mut standby.pool().checkpoints);
        checkpoints
            .sort_by_key(|checkpoint| (checkpoint.trail.inputs.len(), checkpoint.trail.required.len()));
        let mut loader = None;
        for checkpoint in checkpoints.iter_mut().rev() {
            let files = checkpoint.trail.found.clone().map(|found| boot.choose_files(found, session));
            let header = files.as_deref().map(|files| header_of(files, session)).unwrap_or_default();
            if header.starts_with(&checkpoint.trail.required) {
                loader = checkpoint.resume(session)?;
            }
            if loader.is_some() {
                (self.trail, self.header, boot.files) = (checkpoint.trail.resumed(), header, files);
                break;
            }
        }
        standby.pool().checkpoints = checkpoints;
        Ok(loader)
    }

    pub(crate) fn booted(&mut self, found: Option<Vec<String>>, files: &[String], session: &Session<'_>) {
        self.trail.found = Some(found);
        self.header = header_of(files, session);
    }

    /// Returns what a loader that has stopped is to do next, unless that is to load the test files.
    pub(crate) fn answer(
        &mut self,
        file: Option<String>,
        inputs: Vec<Told>,
        is_sound: bool,
        session: &Session<'_>,
    ) -> Result<Option<Command>, Error> {
        self.trail.add(inputs);
        let place = self.trail.stop(file.clone(), &self.header, &self.edited, &self.load_path);
        if let Some(place) = place.filter(|_| is_sound) {
            let channel = self.standby.pool().home.open_channel().map_err(Error::system("make pipes"))?;
            let file = file.map(|file| session.config.project.join(file));
            let libraries = file.map_or(&[][..], |file| self.trail.take_libraries(&file, &self.load_path));
            let keep =
                Command::new("keep").field("channel", channel.path().display()).list("libraries", libraries);
            self.asked = Some((place, channel));
            return Ok(Some(keep));
        }
        self.trail.move_on();
        if file.is_some() {
            return Ok(Some(Command::new("continue")));
        }
        let next = self.header.get(self.trail.required.len());
        self.trail.required.extend(next.cloned());
        Ok(next.map(|feature| Command::new("require").field("feature", feature)))
    }

    /// The loader has left the checkpoint that it was asked for.
    pub(crate) fn kept(&mut self, inputs: Vec<Told>) {
        self.trail.add(inputs);
        let Some((place, channel)) = self.asked.take() else { return };
        if let Some(checkpoint) = Checkpoint::new(place, self.trail.clone(), channel) {
            self.standby.pool().admit(checkpoint);
        }
    }

    /// Says once why a boot cannot be kept.
    pub(crate) fn explain(reason: String, session: &mut Session<'_>) {
        let text = format!("the suite {reason} while it boots, so every run repeats that part of the boot");
        if session.config.standby.as_ref().is_some_and(|standby| standby.pool().told.insert(reason)) {
            session.ledger.note(NoteKind::Info, text);
        }
    }
}

/// These are set up anew for each run as Ruby starts. A run beside another boots on copies of the databases.
fn is_keepable(session: &Session<'_>) -> bool {
    let config = session.config;
    config.conditions == Conditions::default()
        && config.vet.is_none()
        && !(config.probes.samples || config.probes.trace || config.probes.coverage)
        && config.warmup
        && session.numbering.is_first()
}

fn header_of(files: &[String], session: &Session<'_>) -> Vec<String> {
    files.first().map(|file| header::requires(&session.config.project.join(file))).unwrap_or_default()
}
