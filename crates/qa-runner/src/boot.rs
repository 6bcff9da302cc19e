//! Takes a new loader from its start to its list of tests.

use std::collections::HashSet;
use std::time::Instant;

use qa_tapj::NoteKind;

use crate::catalog::Catalog;
use crate::process::{Death, Output, Peer};
use crate::protocol::{Command, Message, Raised};
use crate::session::Session;
use crate::standby::Keeper;
use crate::survey::Survey;
use crate::{Error, Framework, affected, discovery, failed, failure, shard};

/// After this many loaders in a row have died in their first file, the trouble is not those files'.
const MAX_FRUITLESS_BOOTS: u32 = 3;

/// A suite as one boot found it.
#[derive(Default)]
pub(crate) struct Boot {
    pub(crate) catalog: Catalog,
    pub(crate) survey: Survey,
    pub(crate) failures: Vec<LoadFailure>,
    /// How many of its tests will run.
    pub(crate) selected: usize,
    /// Tests were selected, but none is for this run, which is no fault.
    pub(crate) is_spared: bool,
    /// How many failures it lived through.
    pub(crate) failed: usize,
    /// The test files that it was told to load; unset until the framework is up.
    pub(crate) files: Option<Vec<String>>,
    /// What it printed while it loaded.
    pub(crate) output: Output,
    /// Files that killed an earlier loader.
    pub(crate) deadly: HashSet<String>,
    /// Under `--watch`.
    pub(crate) keeper: Option<Box<Keeper>>,
    loading: Option<String>,
}

pub(crate) struct LoadFailure {
    /// None if it came after the files.
    pub(crate) file: Option<String>,
    pub(crate) failure: Vec<Raised>,
    pub(crate) output: Output,
}

impl Boot {
    /// Another boot of the same suite.
    pub(crate) fn again(&self) -> Self {
        Self { deadly: self.deadly.clone(), ..Self::default() }
    }

    /// Returns true when the loader has done what it was asked, and waits.
    pub(crate) fn hear(
        &mut self,
        message: Message,
        peer: &mut Peer,
        session: &mut Session<'_>,
    ) -> Result<bool, Error> {
        peer.restart_clock();
        match message {
            Message::Booted { files: found } => {
                let files = self.choose_files(found.clone(), session);
                match &mut self.keeper {
                    Some(keeper) => keeper.booted(found, &files, session),
                    None => peer.channel.send(Command::new("load").list("files", &files)),
                }
                self.files = Some(files);
            }
            Message::StoppedAt { file, inputs } => {
                let files = self.files.as_deref().unwrap_or_default();
                // From now on the loader is doing the first file's requires.
                self.loading = files.first().cloned().or(self.loading.take());
                let is_sound = self.failures.is_empty();
                let answer =
                    self.keeper.as_mut().map(|keeper| keeper.answer(file, inputs, is_sound, session));
                let answer = answer.transpose()?.flatten();
                peer.channel.send(answer.unwrap_or_else(|| Command::new("load").list("files", files)));
            }
            Message::Kept { inputs } => {
                if let Some(keeper) = &mut self.keeper {
                    keeper.kept(inputs);
                }
            }
            Message::Unkeepable { reason } => Keeper::explain(reason, session),
            Message::Loading { file } => self.loading = file,
            Message::LoadFailed { file, failure } => {
                self.failures.push(LoadFailure {
                    file: Some(file),
                    failure,
                    output: peer.channel.take_output(),
                });
            }
            Message::HookFailed { failure, .. } => {
                self.failures.push(LoadFailure { file: None, failure, output: peer.channel.take_output() });
            }
            Message::Tests(listing) => self.catalog.add(*listing),
            Message::Note { kind, text } => session.ledger.note(kind, text),
            Message::Output { shown } => self.keep(peer.channel.take_output(), shown),
            Message::Refused { message, usage } => {
                session.ledger.show(std::mem::take(&mut self.output));
                session.ledger.show(peer.channel.take_output());
                return Err(if usage { Error::Usage(message) } else { Error::Installation(message) });
            }
            Message::Loaded(survey) => {
                self.keep(peer.channel.take_output(), true);
                self.survey = *survey;
                self.failed = self.failures.len();
                peer.stop_clock();
                return Ok(true);
            }
            Message::Prepared {} => {
                self.keep(peer.channel.take_output(), true);
                peer.stop_clock();
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    /// The test files to load, given those that the framework has `found`.
    pub(crate) fn choose_files(&self, found: Option<Vec<String>>, session: &Session<'_>) -> Vec<String> {
        let config = session.config;
        let mut files = session.targets.files(found, &config.project);
        // Without a helper that comes before them all, every file would only fail in its own way.
        files.retain(|file| self.failures.is_empty() && !self.deadly.contains(file));
        if let Some(failures) = &config.failures {
            failed::narrow_files(&mut files, failures, config.framework);
        }
        // To load every test file would take longer than the few tests that a save affects.
        if let (Some(affected), Some(_)) = (&config.affected, &config.standby)
            && files.iter().any(|file| affected.may_include(file))
        {
            files.retain(|file| affected.may_include(file));
        }
        files
    }

    fn keep(&mut self, output: Output, shown: bool) {
        if shown {
            self.output.stdout += &output.stdout;
            self.output.stderr += &output.stderr;
        }
    }

    /// As opposed to a helper that comes before them all.
    pub(crate) fn is_test_file(&self, file: &str) -> bool {
        self.files.iter().flatten().any(|listed| listed == file) || self.deadly.contains(file)
    }

    pub(crate) fn activity(&self) -> String {
        self.loading
            .as_ref()
            .map_or("the boot of the suite".to_owned(), |file| format!("the loading of {file}"))
    }
}

/// Boots the suite, puts its tests in the ledger, and returns those that are selected.
pub(crate) fn discover(session: &mut Session<'_>) -> Result<(Boot, Option<Peer>, Vec<usize>), Error> {
    let (mut boot, loader) = boot(session)?;
    let (config, ledger) = (session.config, &mut session.ledger);
    ledger.catalog = std::mem::take(&mut boot.catalog);
    ledger.catalog.derive_keys(&config.project.to_string_lossy(), &mut ledger.sources);
    let unloaded: HashSet<String> = boot.failures.iter().filter_map(|failure| failure.file.clone()).collect();
    let mut selected =
        discovery::select(&ledger.catalog, &session.targets, &unloaded, config, &mut ledger.sources)?;
    if let Some(failures) = &config.failures {
        failed::narrow_tests(
            &mut selected,
            failures,
            boot.files.as_deref().unwrap_or_default(),
            &ledger.catalog,
        );
    } else if boot.files.as_ref().is_some_and(Vec::is_empty) && boot.failures.is_empty() {
        let names = match config.framework {
            Framework::RSpec => "*_spec.rb under spec/, or what .rspec says",
            _ => "test_*.rb, test-*.rb, *_test.rb and *-test.rb under test/",
        };
        ledger.note(
            NoteKind::Warning,
            format!("found no test files. qa looks for {names}; name any others, or give a glob."),
        );
    }
    let has_tests = !selected.is_empty();
    affected::narrow(&mut selected, session);
    shard::narrow(&mut selected, &boot, session);
    boot.is_spared = has_tests && selected.is_empty();
    if config.failures.as_ref().is_some_and(Vec::is_empty) {
        boot.is_spared = true;
        session
            .ledger
            .note(NoteKind::Info, "nothing failed in the last run, so there is nothing to rerun".to_owned());
    }
    boot.selected = selected.len();
    Ok((boot, loader, selected))
}

/// Boots the first loader. A file that kills it is an error, and the rest are loaded by another.
/// There is no loader if the suite cannot be loaded at all, or the user would not wait.
fn boot(session: &mut Session<'_>) -> Result<(Boot, Option<Peer>), Error> {
    let mut boot = Boot::default();
    let (mut deaths, mut fruitless) = (Vec::new(), 0);
    loop {
        let mut loader = Keeper::launch(&mut boot, session)?;
        let ending = follow(&mut boot, &mut loader, session)?;
        if let Ending::Loaded = ending {
            boot.failures.append(&mut deaths);
            return Ok((boot, Some(loader)));
        }
        loader.kill();
        session.release(&loader);
        let output = loader.channel.take_remaining_output();
        let Ending::Died(death) = ending else {
            session.ledger.show(output);
            return Ok((Boot::default(), None));
        };
        let failure = failure::of_death(death);
        let file = boot.loading.take();
        if file.is_none() && boot.files.is_none() {
            let said = [output.stdout, output.stderr].concat();
            return Err(Error::Installation(format!(
                "Ruby could not start: {}\n{}",
                failure[0].message,
                said.trim_end()
            )));
        }
        let position = boot.files.iter().flatten().position(|listed| Some(listed) == file.as_ref());
        fruitless = if position == Some(0) { fruitless + 1 } else { 0 };
        boot.deadly.extend(file.clone());
        if file.is_some() || boot.failures.iter().all(|earlier| earlier.file.is_some()) {
            deaths.push(LoadFailure { file, failure, output });
        }
        if position.is_none() || fruitless == MAX_FRUITLESS_BOOTS {
            boot.failures.append(&mut deaths);
            return Ok((Boot { failures: boot.failures, ..Boot::default() }, None));
        }
        boot = boot.again();
    }
}

/// Has the loader do what must come once before `workers` start. There is no loader if that failed.
pub(crate) fn prepare(
    boot: &mut Boot,
    mut loader: Peer,
    workers: u32,
    session: &mut Session<'_>,
) -> Result<Option<Peer>, Error> {
    let command = Command::new("prepare")
        .field("workers", workers)
        .field("tests", boot.selected)
        .flag("settle", crate::process::settles_heap(session.config, workers));
    loader.channel.send(session.numbering.brief(command, workers));
    loader.restart_clock();
    let failures = boot.failures.len();
    match follow(boot, &mut loader, session)? {
        Ending::Loaded => return Ok(Some(loader)),
        Ending::Died(death) if boot.failures.len() == failures => {
            let output = loader.channel.take_remaining_output();
            boot.failures.push(LoadFailure { file: None, failure: failure::of_death(death), output });
        }
        Ending::Died(_) | Ending::Interrupted => {}
    }
    loader.kill();
    session.release(&loader);
    Ok(None)
}

enum Ending {
    Loaded,
    Died(Death),
    Interrupted,
}

fn follow(boot: &mut Boot, loader: &mut Peer, session: &mut Session<'_>) -> Result<Ending, Error> {
    loop {
        session.wait(&mut [&mut loader.channel]);
        if session.interruption.is_some() {
            return Ok(Ending::Interrupted);
        }
        let status = loader.try_reap().inspect(|_| loader.channel.drain_messages());
        while let Some(message) = loader.receive() {
            if boot.hear(message, loader, session)? {
                return Ok(Ending::Loaded);
            }
        }
        if let Some((code, signal)) = status {
            return Ok(Ending::Died(loader.explain_death(code, signal)));
        }
        session.check_clock(loader, Instant::now(), |_| boot.activity());
    }
}
