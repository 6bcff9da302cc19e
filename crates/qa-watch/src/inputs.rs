//! The inputs that can start, interrupt or end a run: saves, keys and signals.

use std::time::{Duration, Instant};

use qa_command::Failure;
use qa_runner::{AccessLog, BootCache};
use qa_tapj::CancelReason;

use crate::keys::{Key, Keys};
use crate::saves::Saves;
use crate::tree::FileTree;

/// How long the files must stay unchanged before a run starts. One save is several events, and a branch
/// switch is many saves.
const QUIET: Duration = Duration::from_millis(15);
const QUIET_WITH_A_FILE_GONE: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// How long after a run `tee` and stray subprocesses may still be writing its output.
const GRACE_PERIOD: Duration = Duration::from_millis(250);
const IDLE: Duration = Duration::from_millis(500);

pub(crate) struct WatchInputs {
    pub(crate) saves: Saves,
    pub(crate) keys: Keys,
    pub(crate) key: Option<Key>,
    /// Why watching must end.
    pub(crate) cancelled: Option<CancelReason>,
    access_log: AccessLog,
    tree: FileTree,
}

impl WatchInputs {
    pub(crate) fn open(project: &std::path::Path, access_log: AccessLog) -> Result<Self, Failure> {
        let tree = FileTree::open(project)?;
        Ok(Self {
            access_log,
            saves: Saves::new(project),
            keys: Keys::new(),
            key: None,
            cancelled: None,
            tree,
        })
    }

    pub(crate) fn has_input(&self) -> bool {
        self.saves.are_waiting() || self.key.is_some() || self.cancelled.is_some()
    }

    pub(crate) fn read_keys(&mut self) {
        self.key = self.key.max(self.keys.pressed());
    }

    pub(crate) fn poll_during_run(&mut self) -> Result<(), Failure> {
        let changes = self.tree.changes()?;
        if !changes.is_empty() {
            self.saves.add_during_run(changes, &self.access_log.read());
        }
        Ok(())
    }

    /// Blocks until there is input and the files have stopped changing.
    pub(crate) fn wait(&mut self, run_ended: Instant, cache: &mut BootCache) -> Result<(), Failure> {
        let mut first_input = None;
        loop {
            self.keys.take_terminal();
            let timeout = match self.has_input() {
                false => IDLE,
                true if self.saves.lack_a_file() => QUIET_WITH_A_FILE_GONE,
                true => QUIET,
            };
            let sources: Vec<_> = self.keys.source().into_iter().chain([self.tree.wakeup()]).collect();
            let had_activity = cache.wait(&sources, timeout);
            self.cancelled = self.cancelled.or(cache.signals().pop().map(CancelReason::Signal));
            self.read_keys();
            let mut changes = self.tree.changes()?;
            if run_ended.elapsed() < GRACE_PERIOD && !changes.is_empty() {
                let accesses = self.access_log.read();
                changes.retain(|change| !self.saves.is_test_output(change, &accesses));
            }
            self.saves.add_between_runs(changes);
            let is_overdue =
                self.has_input() && first_input.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST;
            if (self.has_input() && !had_activity && timeout != IDLE)
                || is_overdue
                || self.cancelled.is_some()
            {
                return Ok(());
            }
        }
    }
}
