//! Decides which failures are set aside, has their files run again alone, and draws the conclusions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use qa_suite::Squash;
use qa_tapj::{NoteKind, WorkerId};

use super::collision::{Collision, serial_setting};
use super::evidence::{Evidence, Failure, Timeline};
use super::memory::{self, Memory};
use super::usage::Record;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::plan::Unit;
use crate::protocol::files;
use crate::select::Globs;

pub(crate) struct Referee {
    config: Rc<Config>,
    squash: Squash,
    log_path: PathBuf,
    /// The log is read only at a failure, so a green run pays nothing for it.
    log: BufReader<File>,
    /// A record that is still being written.
    partial: Vec<u8>,
    timeline: Timeline,
    memory: Memory,
    /// The collisions that this run has proved.
    found: Vec<Collision>,
    /// The test files that have run.
    ran: HashSet<String>,
    round: Round,
    notes: Vec<(NoteKind, String)>,
}

#[derive(Default)]
struct Round {
    /// The tests that workers have been given.
    assigned: BTreeSet<usize>,
    /// The tests that have a failure which counted.
    failed: HashSet<usize>,
    /// The files that have a failure set aside.
    suspects: IndexMap<String, Suspect>,
    /// The file of each worker's present unit in which a failure has been set aside.
    disturbed: HashMap<WorkerId, String>,
    /// The suspects are running alone, so every failure counts.
    is_rerunning: bool,
}

#[derive(Default)]
struct Suspect {
    /// The tests that have no result yet, with the evidence for those that had their own.
    tests: HashMap<usize, Option<Evidence>>,
    /// The evidence for an error in a hook, until the hook fails again.
    hook: Option<Evidence>,
    /// The evidence for the tests that did not fail when they ran alone.
    cleared: Vec<Evidence>,
}

impl Referee {
    /// Creates the log in `scratch`.
    pub(crate) fn new(config: Rc<Config>, squash: Squash, scratch: &Path) -> io::Result<Self> {
        let log_path = scratch.join(files::USAGE_LOG);
        File::create(&log_path)?;
        Ok(Self {
            log: BufReader::new(File::open(&log_path)?),
            partial: Vec::new(),
            timeline: Timeline::new(&config.project),
            memory: Memory::open(&config),
            found: Vec::new(),
            ran: HashSet::new(),
            round: Round::default(),
            notes: Vec::new(),
            log_path,
            squash,
            config,
        })
    }

    pub(crate) fn log_path(&self) -> &Path {
        &self.log_path
    }

    /// A bit for each known collision, by the test files in it.
    pub(crate) fn bits(&self) -> HashMap<String, u64> {
        self.memory.bits()
    }

    pub(crate) fn unit_began(&mut self, worker: WorkerId, unit: &Unit, time: u64) {
        self.timeline.begin_unit(worker, time);
        self.round.assigned.extend(&unit.tests);
    }

    pub(crate) fn unit_ended(&mut self, worker: WorkerId, time: u64) {
        self.timeline.end_unit(worker, time);
        self.round.disturbed.remove(&worker);
    }

    /// Returns whether an attempt counts. `failure` is `None` if the attempt did not fail.
    pub(crate) fn admits(&mut self, test: usize, failure: Option<&Failure<'_>>, catalog: &Catalog) -> bool {
        let file = &catalog.get(test).group.test_file;
        if self.round.is_rerunning {
            return self.admits_rerun(test, failure.is_some(), catalog);
        }
        // The suite may have retried the test by itself.
        if self.round.suspects.get(file).is_some_and(|suspect| suspect.tests.contains_key(&test)) {
            return false;
        }
        let Some(failure) = failure else { return true };
        let evidence = self.evidence(failure, catalog);
        // What a collision leaves behind can fail the tests after it.
        if evidence.is_none() && self.round.disturbed.get(&failure.worker) != Some(file) {
            self.round.failed.insert(test);
            return true;
        }
        self.round.disturbed.insert(failure.worker, file.clone());
        self.round.suspects.entry(file.clone()).or_default().tests.insert(test, evidence);
        false
    }

    /// Whether there is evidence that would set this failure aside.
    pub(crate) fn suspects(&mut self, failure: &Failure<'_>, catalog: &Catalog) -> bool {
        !self.round.is_rerunning && self.evidence(failure, catalog).is_some()
    }

    /// Returns whether an error in a hook after a test counts.
    pub(crate) fn admits_hook_error(&mut self, failure: &Failure<'_>, catalog: &Catalog) -> bool {
        let file = &catalog.get(failure.test).group.test_file;
        if self.round.is_rerunning {
            self.round.suspects.entry(file.clone()).or_default().hook = None;
            return true;
        }
        let Some(evidence) = self.evidence(failure, catalog) else { return true };
        self.round.suspects.entry(file.clone()).or_default().hook = Some(evidence);
        false
    }

    /// Call it when the round's queue is empty and its workers are gone. Returns the units that must run alone
    /// before the round is over. A file runs whole, since its tests may depend on each other, for good or ill.
    pub(crate) fn reruns(&mut self, round: u32, catalog: &Catalog) -> Vec<Unit> {
        if self.round.is_rerunning || self.round.suspects.is_empty() {
            self.end_round(catalog);
            return Vec::new();
        }
        self.round.is_rerunning = true;
        let mut files: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for &test in &self.round.assigned {
            if let Some((index, _, suspect)) =
                self.round.suspects.get_full(&catalog.get(test).group.test_file)
                && (self.squash != Squash::None
                    || suspect.hook.is_some()
                    || suspect.tests.contains_key(&test))
            {
                files.entry(index).or_default().push(test);
            }
        }
        let size = if self.squash == Squash::None { 1 } else { usize::MAX };
        let units = files.iter().flat_map(|(&file, tests)| {
            tests.chunks(size).map(move |tests| Unit {
                tests: tests.to_vec(),
                file,
                serial: true,
                round,
                ..Unit::default()
            })
        });
        units.collect()
    }

    /// Remembers the collisions that were found, and returns what to tell the user.
    pub(crate) fn finish(mut self, catalog: &Catalog) -> Vec<(NoteKind, String)> {
        // The run stopped early, so a hook's rerun may not have come.
        self.round.suspects.values_mut().for_each(|suspect| suspect.hook = None);
        self.end_round(catalog);
        if self.found.is_empty() {
            let serial = Globs::generous(&self.config.execution.serial, &self.config.project).ok();
            let is_serial = |file: &str| serial.as_ref().is_some_and(|globs| globs.matches(file));
            let is_kept_apart = |file: &str| self.ran.contains(file) && !is_serial(file);
            self.notes.extend(self.memory.reminder(is_kept_apart).map(|text| (NoteKind::Info, text)));
            return self.notes;
        }
        for collision in &self.found {
            let (what, advice) = (collision.describe(), collision.advice());
            self.notes.push((
                NoteKind::Info,
                format!("{what}, so qa ran them again apart, and that result counts.{advice}"),
            ));
        }
        let setting = serial_setting(&self.config.execution.serial, &self.memory.collisions);
        let text = match self.memory.save(&self.found) {
            Ok(true) => format!(
                "qa keeps these files apart from now on. For other machines, put this in qa.toml: {setting}"
            ),
            Ok(false) => format!("to keep these files apart, put this in qa.toml: {setting}"),
            Err(error) => format!(
                "qa cannot write {} ({error}). To keep these files apart, put this in qa.toml: {setting}",
                memory::FILE
            ),
        };
        self.notes.push((NoteKind::Info, text));
        self.notes
    }

    fn evidence(&mut self, failure: &Failure<'_>, catalog: &Catalog) -> Option<Evidence> {
        self.read_log();
        let evidence = self.timeline.evidence(failure, catalog)?;
        tracing::debug!(test = failure.test, ?evidence, "setting a failure aside");
        Some(evidence)
    }

    fn read_log(&mut self) {
        while self.log.read_until(0, &mut self.partial).is_ok()
            && self.partial.pop_if(|last| *last == 0).is_some()
        {
            if let Some(record) = Record::parse(&String::from_utf8_lossy(&self.partial)) {
                self.timeline.add(record);
            }
            self.partial.clear();
        }
    }

    /// Admits the attempts at the tests that were set aside. The file's other tests have their results.
    fn admits_rerun(&mut self, test: usize, has_failed: bool, catalog: &Catalog) -> bool {
        let entry = catalog.get(test);
        let Some(suspect) = self.round.suspects.get_mut(&entry.group.test_file) else { return true };
        let Some(evidence) = suspect.tests.get_mut(&test) else {
            if has_failed && !self.round.failed.contains(&test) {
                let text = format!(
                    "{} passed, but failed when its file ran again alone. It may be flaky.",
                    entry.id()
                );
                self.notes.push((NoteKind::Warning, text));
            }
            return false;
        };
        if !has_failed {
            suspect.cleared.extend(evidence.take());
        }
        *evidence = None;
        true
    }

    fn end_round(&mut self, catalog: &Catalog) {
        let round = std::mem::take(&mut self.round);
        let files: HashSet<&String> =
            round.assigned.iter().map(|test| &catalog.get(*test).group.test_file).collect();
        self.ran.extend(files.into_iter().cloned());
        for (file, suspect) in round.suspects {
            let mut seen = HashSet::new();
            for evidence in suspect.cleared.into_iter().chain(suspect.hook) {
                if seen.insert((evidence.resource.clone(), evidence.culprit.clone())) {
                    self.conclude(&file, evidence, catalog);
                }
            }
        }
    }

    /// Records that `file` has collided.
    fn conclude(&mut self, file: &str, evidence: Evidence, catalog: &Catalog) {
        self.read_log();
        let project = format!("{}/", self.config.project.display());
        let resource = format!("{}/", evidence.resource).replace(&project, "");
        let resource = resource.strip_suffix('/').unwrap_or("the project's folder").to_owned();
        let Some(culprit) = evidence.culprit.clone() else {
            let text = format!(
                "{file} collided with another worker's suite hook over {resource}, so qa ran it again alone, and \
                 that result counts. Each worker runs that hook, so put ENV[\"TEST_ENV_NUMBER\"] in the name."
            );
            return self.notes.push((NoteKind::Info, text));
        };
        let mut files = self.timeline.rivals(&evidence, catalog);
        files.extend([file.to_owned(), culprit]);
        let collision = Collision { resource, files };
        collision.clone().merge_into(&mut self.memory.collisions);
        collision.merge_into(&mut self.found);
    }
}
