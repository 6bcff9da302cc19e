//! What one loader has reported, from its start to its list of tests.

use std::collections::HashSet;

use crate::catalog::Catalog;
use crate::error::Error;
use crate::process::{CapturedOutput, RubyProcess};
use crate::protocol::{Command, Message, SuiteInfo, WireException};
use crate::select::{self, LoadedFiles};
use crate::session::Session;

/// A suite as one boot found it.
#[derive(Default)]
pub(crate) struct Boot {
    pub(crate) catalog: Catalog,
    pub(crate) info: SuiteInfo,
    pub(crate) failures: Vec<LoadFailure>,
    /// How many failures the loader lived through.
    pub(crate) survived_failures: usize,
    /// The test files that the loader was told to load. `None` until the framework is up.
    pub(crate) files: Option<Vec<String>>,
    /// What the loader printed while it loaded.
    pub(crate) output: CapturedOutput,
    /// The files that killed an earlier loader.
    pub(crate) crashing_files: HashSet<String>,
    /// The file that is loading now.
    pub(crate) loading: Option<String>,
    /// The loader has done what it was last asked, and waits.
    pub(crate) is_ready: bool,
}

pub(crate) struct LoadFailure {
    /// The file that was loading, or `None` for a failure after the files.
    pub(crate) file: Option<String>,
    pub(crate) failure: Vec<WireException>,
    pub(crate) output: CapturedOutput,
}

impl Boot {
    /// The start of another boot of the same suite.
    pub(crate) fn again(&self) -> Self {
        Self { crashing_files: self.crashing_files.clone(), ..Self::default() }
    }

    pub(crate) fn handle_message(
        &mut self,
        message: Message,
        loader: &mut RubyProcess,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        match message {
            Message::Booted { files: found } => {
                let files = self.choose_files(found, session);
                loader.channel.send(Command::Load { files: files.clone() });
                self.files = Some(files);
            }
            Message::Loading { file } => self.loading = file,
            Message::LoadFailed { file, failure } => self.add_failure(Some(file), failure, loader),
            Message::HookFailed { failure, .. } => self.add_failure(None, failure, loader),
            Message::Tests(group) => self.catalog.add(*group),
            Message::Note { kind, text, subject } => session.ledger.note_about(subject, kind, text),
            Message::Output { shown: true } => self.output.append(loader.channel.take_output()),
            Message::Output { shown: false } => drop(loader.channel.take_output()),
            Message::Refused { message, usage } => {
                session.ledger.show(std::mem::take(&mut self.output));
                session.ledger.show(loader.channel.take_output());
                return Err(if usage { Error::Usage(message) } else { Error::Installation(message) });
            }
            Message::Loaded(info) => {
                (self.info, self.survived_failures) = (*info, self.failures.len());
                self.finish_step(loader);
            }
            Message::Prepared {} => self.finish_step(loader),
            message => return Err(Error::Protocol(message.describe_as_unexpected())),
        }
        Ok(())
    }

    fn add_failure(&mut self, file: Option<String>, failure: Vec<WireException>, loader: &mut RubyProcess) {
        self.failures.push(LoadFailure { file, failure, output: loader.channel.take_output() });
    }

    fn finish_step(&mut self, loader: &mut RubyProcess) {
        self.output.append(loader.channel.take_output());
        loader.stop_clock();
        self.is_ready = true;
    }

    /// The test files to load, given those that the framework has `found`.
    pub(crate) fn choose_files(&self, found: Option<Vec<String>>, session: &Session<'_>) -> Vec<String> {
        let mut files = session.launcher.targets.files(found);
        select::add_files_of_failures(&mut files, &session.config);
        // Without a helper that comes before them all, every file would only fail in its own way.
        files.retain(|file| self.failures.is_empty() && !self.crashing_files.contains(file));
        select::files_to_load(files, &session.config)
    }

    pub(crate) fn loaded_files(&self) -> LoadedFiles<'_> {
        LoadedFiles {
            files: self.files.as_deref(),
            crashing: &self.crashing_files,
            unloaded: self.failures.iter().filter_map(|failure| failure.file.as_deref()).collect(),
            has_errors: !self.failures.is_empty(),
            info: &self.info,
        }
    }

    /// Whether `file` is one of the test files, as opposed to a helper that comes before them all.
    pub(crate) fn is_test_file(&self, file: &str) -> bool {
        self.files.iter().flatten().any(|listed| listed == file) || self.crashing_files.contains(file)
    }

    /// The seed of the suite, unless its framework never came up.
    pub(crate) fn seed(&self) -> Option<u64> {
        self.files.as_ref().map(|_| self.info.seed)
    }

    /// What the loader is doing, for an error or a warning.
    pub(crate) fn activity(&self) -> String {
        self.loading
            .as_ref()
            .map_or("the boot of the suite".to_owned(), |file| format!("the loading of {file}"))
    }
}
