//! The inputs that can start, interrupt or end a run: saves, keys and signals.

use std::time::{Duration, Instant};

use qa_command::Failure;
use qa_runner::Standby;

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
    pub(crate) standby: Standby,
    pub(crate) saves: Saves,
    pub(crate) keys: Keys,
    pub(crate) key: Option<Key>,
    pub(crate) signal: Option<i32>,
    tree: FileTree,
}

impl WatchInputs {
    pub(crate) fn open(project: &std::path::Path) -> Result<Self, Failure> {
        let (standby, tree) = (Standby::new()?, FileTree::open(project)?);
        Ok(Self { standby, saves: Saves::new(project), keys: Keys::new(), key: None, signal: None, tree })
    }

    pub(crate) fn has_input(&self) -> bool {
        self.saves.are_waiting() || self.key.is_some() || self.signal.is_some()
    }

    pub(crate) fn read_keys(&mut self) {
        self.key = self.key.max(self.keys.pressed());
    }

    pub(crate) fn poll_during_run(&mut self) -> Result<(), Failure> {
        let changes = self.tree.changes()?;
        if !changes.is_empty() {
            self.saves.add_during_run(changes, &self.standby.journal());
        }
        Ok(())
    }

    /// Blocks until there is input and the files have stopped changing.
    pub(crate) fn wait(&mut self, run_ended: Instant) -> Result<(), Failure> {
        let mut first_input = None;
        loop {
            self.keys.take_terminal();
            let timeout = match self.has_input() {
                false => IDLE,
                true if self.saves.lack_a_file() => QUIET_WITH_A_FILE_GONE,
                true => QUIET,
            };
            let sources: Vec<_> = self.keys.source().into_iter().chain([self.tree.wakeup()]).collect();
            let had_activity = self.standby.wait(&sources, timeout);
            self.signal = self.signal.or(self.standby.signals().pop());
            self.read_keys();
            let mut changes = self.tree.changes()?;
            if run_ended.elapsed() < GRACE_PERIOD && !changes.is_empty() {
                let journal = self.standby.journal();
                changes.retain(|change| !self.saves.is_test_output(change, &journal));
            }
            self.saves.add_between_runs(changes);
            let is_overdue =
                self.has_input() && first_input.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST;
            if (self.has_input() && !had_activity && timeout != IDLE) || is_overdue || self.signal.is_some() {
                return Ok(());
            }
        }
    }
}
