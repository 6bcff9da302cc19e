//! Asks the test processes which kinds of argument some methods are called with.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use super::journal::{Journal, Record};
use crate::protocol::Command;

/// The probe sorts arguments into numbered slots by these values, as `values/parameter.rb` tells.
#[derive(Debug)]
pub struct WatchedParameter {
    /// Absolute, with no symbolic links.
    pub file: PathBuf,
    pub line: usize,
    pub method: String,
    pub name: String,
    pub strings: Vec<String>,
    pub symbols: Vec<String>,
    /// Numbers, in order.
    pub marks: Vec<String>,
}

/// Keep a clone of it to read after the run.
#[derive(Clone, Debug)]
pub struct Watch {
    parameters: Arc<[WatchedParameter]>,
    seen: Arc<Mutex<Vec<BTreeSet<usize>>>>,
}

impl Watch {
    pub fn new(parameters: Vec<WatchedParameter>) -> Self {
        Self {
            seen: Arc::new(Mutex::new(vec![BTreeSet::new(); parameters.len()])),
            parameters: parameters.into(),
        }
    }

    /// The slots that each parameter's arguments fell in.
    pub fn seen(&self) -> Vec<BTreeSet<usize>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub(super) struct Watcher {
    watch: Watch,
    journal: Journal,
}

impl Watcher {
    pub(super) fn start(watch: &Watch, scratch: &Path) -> io::Result<Self> {
        let line = |parameter: &WatchedParameter| {
            let place =
                Command::new("watch").field("file", parameter.file.display()).field("line", parameter.line);
            let named = place.field("method", &parameter.method).field("name", &parameter.name);
            let words = named.list("strings", &parameter.strings).list("symbols", &parameter.symbols);
            words.list("marks", &parameter.marks).into_line()
        };
        fs::write(scratch.join("watched"), watch.parameters.iter().map(line).collect::<String>())?;
        Ok(Self { watch: watch.clone(), journal: Journal::create(&scratch.join("arguments"))? })
    }

    pub(super) fn finish(&mut self) {
        let mut seen = self.watch.seen.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(record) = self.journal.read() {
            if let Record::Passed(_, parameter, slot) = record
                && let Some(slots) = seen.get_mut(parameter)
            {
                slots.insert(slot);
            }
        }
    }
}
