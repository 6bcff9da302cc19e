//! What can start, cut short or end a run: saves, keys and signals.

use std::time::{Duration, Instant};

use qa_runner::Standby;

use super::keys::{Key, Keys};
use super::saves::Saves;
use super::tree::Tree;
use crate::exit::Failure;

/// One save is several events, and a branch switch is many saves.
const QUIET: Duration = Duration::from_millis(15);
const QUIET_WITH_A_FILE_GONE: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// For this long after a run, `tee` and stray subprocesses may still be writing for it.
const AFTERMATH: Duration = Duration::from_millis(250);
const IDLE: Duration = Duration::from_millis(500);

pub(super) struct Senses {
    pub(super) standby: Standby,
    pub(super) saves: Saves,
    pub(super) keys: Keys,
    pub(super) key: Option<Key>,
    pub(super) signal: Option<i32>,
    tree: Tree,
}

impl Senses {
    pub(super) fn open(project: &std::path::Path) -> Result<Self, Failure> {
        let (standby, tree) = (Standby::new()?, Tree::open(project)?);
        Ok(Self { standby, saves: Saves::new(project), keys: Keys::new(), key: None, signal: None, tree })
    }

    pub(super) fn have_news(&self) -> bool {
        self.saves.are_waiting() || self.key.is_some() || self.signal.is_some()
    }

    pub(super) fn hear_keys(&mut self) {
        self.key = self.key.max(self.keys.pressed());
    }

    pub(super) fn look_during_run(&mut self) -> Result<(), Failure> {
        let changes = self.tree.changes()?;
        if !changes.is_empty() {
            self.saves.add_during_run(changes, &self.standby.journal());
        }
        Ok(())
    }

    /// Returns when there is news, and the files have come to rest.
    pub(super) fn wait(&mut self, run_ended: Instant) -> Result<(), Failure> {
        let mut first_news = None;
        loop {
            self.keys.take_terminal();
            let patience = match self.have_news() {
                false => IDLE,
                true if self.saves.lack_a_file() => QUIET_WITH_A_FILE_GONE,
                true => QUIET,
            };
            let sources: Vec<_> = self.keys.source().into_iter().chain([self.tree.bell()]).collect();
            let has_stirred = self.standby.wait(&sources, patience);
            self.signal = self.signal.or(self.standby.signals().pop());
            self.hear_keys();
            let mut changes = self.tree.changes()?;
            if run_ended.elapsed() < AFTERMATH && !changes.is_empty() {
                let journal = self.standby.journal();
                changes.retain(|change| !self.saves.is_product(change, &journal));
            }
            self.saves.add_between_runs(changes);
            let is_overdue =
                self.have_news() && first_news.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST;
            if (self.have_news() && !has_stirred && patience != IDLE) || is_overdue || self.signal.is_some() {
                return Ok(());
            }
        }
    }
}
