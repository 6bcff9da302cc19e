//! What each worker used and when, and whether another worker's use may have caused a failure.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use qa_tapj::WorkerId;

use super::usage::{Access, Record, Use};
use crate::catalog::Catalog;
use crate::protocol::WireException;

/// By how many microseconds the log may be out of order, since a worker reads the clock before it writes.
const DISORDER: u64 = 5_000_000;

/// A failed attempt at a test, or an error in a hook after it. Times are on the monotonic clock.
pub(crate) struct Failure<'a> {
    pub(crate) worker: WorkerId,
    pub(crate) test: usize,
    pub(crate) is_hook: bool,
    pub(crate) started: u64,
    pub(crate) finished: u64,
    pub(crate) exceptions: &'a [WireException],
}

/// A use by a failed test, and another worker's use that can disturb it.
#[derive(Clone, Debug)]
pub(super) struct Evidence {
    pub(super) resource: String,
    /// The other worker's test file, or `None` for a suite hook.
    pub(super) culprit: Option<String>,
    own: Use,
    theirs: Use,
}

/// When a worker ran one unit. The end of a unit in progress is `u64::MAX`.
#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
}

#[derive(Default)]
pub(super) struct Timeline {
    project: PathBuf,
    records: Vec<Record>,
    units: HashMap<WorkerId, Vec<Span>>,
}

impl Timeline {
    pub(super) fn new(project: &Path) -> Self {
        Self { project: project.to_owned(), ..Self::default() }
    }

    pub(super) fn add(&mut self, record: Record) {
        self.records.push(record);
    }

    pub(super) fn begin_unit(&mut self, worker: WorkerId, time: u64) {
        self.units.entry(worker).or_default().push(Span { start: time, end: u64::MAX });
    }

    pub(super) fn end_unit(&mut self, worker: WorkerId, time: u64) {
        if let Some(span) = self.units.get_mut(&worker).and_then(|spans| spans.last_mut()) {
            span.end = time;
        }
    }

    /// Finds the evidence with the shortest resource, which names a shared folder and not a file in it. The
    /// other use must have come before the failure, in a unit that was still running when the test began to
    /// depend on the resource.
    pub(super) fn evidence(&self, failure: &Failure<'_>, catalog: &Catalog) -> Option<Evidence> {
        let unit = *self.units.get(&failure.worker)?.last()?;
        // A port stays taken for as long as its process lives.
        let port_was_taken = failure.exceptions.iter().any(|raised| raised.class == "Errno::EADDRINUSE");
        let overlapping = self.units.values().flatten().filter(|span| span.end >= unit.start);
        let earliest = overlapping.map(|span| span.start).min().filter(|_| !port_was_taken).unwrap_or(0);
        let recent = || self.records.iter().rev().take_while(|record| record.time + DISORDER >= earliest);

        let file = &catalog.get(failure.test).group.test_file;
        let in_file = |record: &&Record| {
            record.worker == failure.worker
                && record.time >= unit.start
                && self.file(record, catalog) == Some(file)
        };
        // The records come latest first, so each resource is left with the time of its first use.
        let first_uses: HashMap<&str, u64> =
            recent().filter(in_file).map(|record| (record.usage.resource.as_str(), record.time)).collect();
        let is_own =
            |record: &&Record| record.is_hook || (!failure.is_hook && record.test == Some(failure.test));
        let (named, mut seen) = (self.named_paths(failure.exceptions), HashSet::new());
        let own: Vec<(&Use, u64)> = (recent().filter(in_file).filter(is_own).map(|record| &record.usage))
            .chain(&named)
            .filter(|usage| seen.insert((usage.access, &usage.resource)))
            .map(|usage| {
                (
                    usage,
                    first_uses
                        .get(&*usage.resource)
                        .map_or(failure.started, |time| failure.started.min(*time)),
                )
            })
            .collect();

        let is_other = |record: &&Record| {
            record.worker != failure.worker
                && record.time <= failure.finished
                && record.usage.access.can_disturb()
        };
        let pairs = recent().filter(is_other).flat_map(|other| {
            let is_held = port_was_taken && other.usage.access == Access::Bind;
            let until = if is_held { u64::MAX } else { self.span(other).map_or(other.time, |span| span.end) };
            let exposed = own.iter().filter(move |(_, since)| *since <= until);
            exposed.filter_map(move |(usage, _)| Some((usage.disturbed_by(&other.usage)?, *usage, other)))
        });
        let (resource, own, other) =
            pairs.min_by_key(|(resource, _, other)| (self.file(other, catalog).is_none(), resource.len()))?;
        let (resource, culprit) = (resource.to_owned(), self.file(other, catalog).cloned());
        Some(Evidence { resource, culprit, own: own.clone(), theirs: other.usage.clone() })
    }

    /// The test files that could have been the culprit, had they run at that time.
    pub(super) fn rivals(&self, evidence: &Evidence, catalog: &Catalog) -> BTreeSet<String> {
        let disturbs = |record: &&Record| {
            [&evidence.own, &evidence.theirs].iter().any(|usage| usage.disturbed_by(&record.usage).is_some())
        };
        self.records
            .iter()
            .filter(disturbs)
            .filter_map(|record| self.file(record, catalog))
            .cloned()
            .collect()
    }

    fn span(&self, record: &Record) -> Option<Span> {
        let spans = self.units.get(&record.worker)?;
        let begun = &spans[..spans.partition_point(|span| span.start <= record.time)];
        begun.last().copied().filter(|span| record.time <= span.end)
    }

    /// The test file that made a use. One outside any unit is a suite hook's.
    fn file<'c>(&self, record: &Record, catalog: &'c Catalog) -> Option<&'c String> {
        let test = record.test.filter(|test| *test < catalog.len() && self.span(record).is_some())?;
        Some(&catalog.get(test).group.test_file)
    }

    /// The paths in errors such as `No such file or directory @ dir_chdir - tmp/a`. They show the uses that
    /// Ruby does not log.
    fn named_paths(&self, exceptions: &[WireException]) -> Vec<Use> {
        let errors = exceptions.iter().filter(|raised| raised.class.starts_with("Errno::"));
        let paths = errors.filter_map(|raised| Some(raised.message.lines().next()?.split_once(" - ")?.1));
        paths.map(|path| Use::new(Access::Error, &self.project.join(path).to_string_lossy())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::exception;

    /// The culprit and the resource for a failure of test 1, of file `a`, which ran from 50 to 60 in a unit of
    /// worker 1 that began at 20. Worker 2 ran file `b`, with test 2, from 10 to `end`.
    fn judge(records: &[&str], end: u64, error: &str) -> Option<String> {
        let (catalog, mut timeline) =
            (Catalog::of_files(&[("a", 2), ("b", 1)]), Timeline::new("/p".as_ref()));
        timeline.begin_unit(WorkerId(2), 10);
        timeline.begin_unit(WorkerId(1), 20);
        timeline.end_unit(WorkerId(2), end);
        records.iter().for_each(|text| timeline.add(Record::parse(text).unwrap()));
        let (class, message) = error.split_once(' ').unwrap_or_default();
        let exceptions = &exception::plain(class, message.to_owned());
        let failure =
            Failure { worker: WorkerId(1), test: 1, is_hook: false, started: 50, finished: 60, exceptions };
        let evidence = timeline.evidence(&failure, &catalog)?;
        Some(format!("{} {}", evidence.culprit.as_deref().unwrap_or("hook"), evidence.resource))
    }

    #[test]
    fn evidence_is_another_workers_change_while_the_test_depended_on_it() {
        let (reads, writes) = ("1 61 1 test read /p/x", "2 15 2 test write /p/x");
        let binds = ["2 15 2 test bind port", "1 55 1 test bind port"];
        let cases: [(&[&str], u64, &str, Option<&str>); 14] = [
            (&[writes, reads], u64::MAX, "", Some("b /p/x")),
            // The culprit has just ended, or ended before the test began.
            (&[writes, reads], 55, "", Some("b /p/x")),
            (&[writes, reads], 40, "", None),
            // An earlier test or a hook of the file had set the resource up by then.
            (&[writes, "1 30 0 test write /p/x", reads], 40, "", Some("b /p/x")),
            (&[writes, "1 30 0 hook write /p/x"], 40, "", Some("b /p/x")),
            // Only another test of the file used it.
            (&[writes, "1 30 0 test write /p/x"], u64::MAX, "", None),
            // The change came after the failure, or from the same worker.
            (&[reads, "2 62 2 test write /p/x"], u64::MAX, "", None),
            (&["1 30 0 test write /p/x", reads], u64::MAX, "", None),
            // A hook after the other worker's last unit.
            (&["2 55 2 hook remove /p", reads], 40, "", Some("hook /p")),
            (&["2 45 2 hook remove /p", reads], 40, "", None),
            (
                &["2 15 2 test mkdir /p/lock"],
                70,
                "Errno::EEXIST File exists @ dir_s_mkdir - lock",
                Some("b /p/lock"),
            ),
            (&["2 15 2 test mkdir /p/lock"], 70, "RuntimeError no - lock", None),
            (&binds, 18, "Errno::EADDRINUSE in use", Some("b port")),
            (&binds, 18, "", None),
        ];
        for (records, end, error, expected) in cases {
            assert_eq!(judge(records, end, error).as_deref(), expected, "{records:?} until {end}");
        }
    }
}
