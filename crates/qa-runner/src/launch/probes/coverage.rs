//! Passes on which lines the processes ran, with the keys of their tests.

use std::io;
use std::path::Path;

use qa_tapj::Event;
use qa_tapj::probe::{Access, Covered, During, Hits, Probe};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::log::{Collector, ProbeLog};
use crate::protocol::files;
use crate::results::Ledger;

/// Each begins with the process that wrote it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    /// Whether it waited for another process, and what it ran of each file.
    Ran(u32, Period, bool, Vec<FileRecord>),
    Accessed(u32, Access, Vec<String>),
    Uncounted(IgnoredAny, Vec<String>),
    ForeignNames(IgnoredAny, Vec<String>),
    Reported(IgnoredAny, Vec<String>),
    Abandoned(IgnoredAny, IgnoredAny),
}

/// A file, the lines that count if it has just been loaded, and by turns a line and how often it ran.
type FileRecord = (String, Option<Vec<u32>>, Vec<u64>);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Period {
    Reboot,
    Shared,
    Hooks,
    Test(usize),
}

pub(super) struct Coverage(ProbeLog);

impl Coverage {
    pub(super) fn start(folder: &Path) -> io::Result<Self> {
        ProbeLog::create(&folder.join(files::COVERAGE_LOG)).map(Self)
    }
}

impl Collector for Coverage {
    fn collect(&mut self, ledger: &mut Ledger<'_>) {
        while let Some(record) = self.0.read() {
            let covered = match record {
                Record::Ran(process, period, spawned, files) => {
                    let files = files.into_iter().map(hits).collect();
                    Covered::Ran { process, during: during(period, ledger), spawned, files }
                }
                Record::Accessed(process, access, paths) => Covered::Accessed { process, access, paths },
                Record::Uncounted(_, files) => Covered::Uncounted(files),
                Record::ForeignNames(_, names) => Covered::ForeignNames(names),
                Record::Reported(_, files) => Covered::Reported(files),
                Record::Abandoned(..) => Covered::Abandoned,
            };
            ledger.emit(Event::Probed(Probe::Covered(covered)));
        }
    }
}

fn during(period: Period, ledger: &Ledger<'_>) -> During {
    match period {
        Period::Test(test) if test < ledger.catalog.len() => During::Test {
            key: ledger.catalog.key(test).clone(),
            home: ledger.catalog.get(test).group.test_file.clone(),
        },
        Period::Hooks => During::Hooks,
        Period::Reboot => During::Reboot,
        Period::Shared | Period::Test(_) => During::Shared,
    }
}

fn hits((file, counted, numbers): FileRecord) -> Hits {
    let hits = numbers.as_chunks().0.iter().map(|&[line, hits]| (line as u32, hits)).collect();
    Hits { file, counted, hits }
}
