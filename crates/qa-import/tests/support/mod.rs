//! A scratch folder of reports.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use qa_import::{Import, ImportedRun, Options};
use qa_tapj::{Event, Test};
use tempfile::TempDir;

pub(crate) struct Folder(pub(crate) TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `modified` is in seconds since 1970.
    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>, modified: u64) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(modified))
            .unwrap();
        self
    }

    pub(crate) fn scan(&self, options: &Options) -> Import {
        Import::scan(&[self.0.path().into()], options, |_, _| {})
    }
}

pub(crate) fn events(run: &ImportedRun) -> Vec<Event> {
    let mut events = vec![Event::SuiteStarted(Box::new(run.suite().clone()))];
    run.read(|event| events.push(event)).unwrap();
    events
}

pub(crate) fn tests(run: &ImportedRun) -> Vec<Test> {
    let tests = events(run).into_iter().filter_map(|event| match event {
        Event::TestFinished(test) => Some(*test),
        _ => None,
    });
    tests.collect()
}
