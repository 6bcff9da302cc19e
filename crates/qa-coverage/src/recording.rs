//! Gathers a run's coverage from its events.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use qa_tapj::probe::{Access, Covered, During, Hits, Probe};
use qa_tapj::{Event, Kind, Status, Test, TestKey};

use crate::accesses::{AccessLog, Accesses};
use crate::inputs::Inputs;
use crate::layout::{self, read_source};
use crate::map::{CoverageMap, LineSet, MappedFile, MappedTest, Segment};
use crate::report::{CoverageReport, FileCoverage};
use crate::syntax::{Scope, ScopeKind, Syntax};

pub struct CoverageRecorder {
    project: PathBuf,
    start: SystemTime,
    map: CoverageMap,
    /// For each segment: its process, what was running, and whether it waited for another process.
    segments: Vec<(u32, During, bool)>,
    results: HashMap<TestKey, MappedTest>,
    files: BTreeMap<String, FileHits>,
    accesses: AccessLog,
    /// For each process, the accesses of the segment that it has yet to report.
    pending_accesses: HashMap<u32, Vec<(Access, String)>>,
    reported: Option<BTreeSet<String>>,
    is_abandoned: bool,
}

#[derive(Default)]
struct FileHits {
    hits: BTreeMap<u32, u64>,
    line_sets: BTreeMap<LineSet, Vec<u32>>,
    /// The processes that loaded the file.
    loaders: BTreeSet<u32>,
}

impl CoverageRecorder {
    /// Starts a recording. Call this before the run starts, since files written later count as its output.
    pub fn new(project: &Path, framework: &str) -> Self {
        Self {
            project: project.to_owned(),
            start: SystemTime::now(),
            map: CoverageMap { framework: framework.to_owned(), ..CoverageMap::default() },
            segments: Vec::new(),
            results: HashMap::new(),
            files: BTreeMap::new(),
            accesses: AccessLog::new(),
            pending_accesses: HashMap::new(),
            reported: None,
            is_abandoned: false,
        }
    }

    pub fn record(&mut self, event: &Event) {
        match event {
            Event::TestFinished(test) if test.kind == Kind::Test => self.result(test),
            Event::Probed(Probe::Covered(covered)) => match covered {
                Covered::Ran { process, during, spawned, files } => {
                    for hits in files {
                        self.count(hits, *process, during);
                    }
                    for access in self.pending_accesses.remove(process).unwrap_or_default() {
                        self.accesses.entry(access).or_default().insert(self.segments.len() as u32);
                    }
                    self.segments.push((*process, during.clone(), *spawned));
                }
                Covered::Accessed { process, access, paths } => {
                    let pending = self.pending_accesses.entry(*process).or_default();
                    pending.extend(paths.iter().map(|path| (*access, path.clone())));
                }
                Covered::Uncounted(files) => self.map.uncounted.extend(files.iter().cloned()),
                Covered::ForeignNames(names) => self.map.foreign_names.extend(names.iter().cloned()),
                Covered::Reported(files) => self.reported = Some(files.iter().cloned().collect()),
                Covered::Abandoned => self.is_abandoned = true,
            },
            _ => {}
        }
    }

    fn result(&mut self, test: &Test) {
        let mapped = self.results.entry(test.key.clone()).or_insert_with(|| MappedTest {
            key: test.key.clone(),
            id: test.id.clone(),
            name: test.name(),
            file: test.file.clone(),
            line: test.line,
            test_file: String::new(),
            failed: false,
            skipped: false,
            spawned: false,
        });
        mapped.failed |= test.last.status.is_failure() || test.quarantined;
        mapped.skipped |= matches!(test.last.status, Status::Todo | Status::Omit);
    }

    fn count(&mut self, Hits { file, counted, hits }: &Hits, process: u32, during: &During) {
        let file_hits = self.files.entry(file.clone()).or_default();
        for line in counted.iter().flatten() {
            file_hits.hits.entry(*line).or_default();
        }
        if *during != During::Reboot {
            for (line, hits) in hits {
                *file_hits.hits.entry(*line).or_default() += hits;
            }
            if counted.is_some() {
                file_hits.loaders.insert(process);
            }
        }
        let once = || hits.iter().filter(|(_, hits)| *hits == 1).map(|(line, _)| *line).collect();
        let line_set = LineSet {
            lines: hits.iter().map(|(line, _)| *line).collect(),
            loaded: counted.as_ref().map(|_| once()),
        };
        file_hits.line_sets.entry(line_set).or_default().push(self.segments.len() as u32);
    }

    /// Builds the report and the map. Returns `None` if the suite took Ruby's coverage for itself, in a way
    /// that cannot be shared.
    pub fn finish(mut self) -> Option<(CoverageReport, CoverageMap)> {
        if self.is_abandoned {
            return None;
        }
        self.attribute();
        let test_files: BTreeSet<String> = self.map.tests.iter().map(|test| test.test_file.clone()).collect();
        let mut report = CoverageReport::default();
        for (path, mut file_hits) in self.files {
            // A file that is gone was a test's temporary file.
            let Some(source) = read_source(&self.project, &path) else { continue };
            let scopes = Syntax::parse(&source).scopes();
            file_hits.count_one_load(&scopes);
            let counted = file_hits.hits.keys().copied().collect();
            let is_reported = match &mut self.reported {
                Some(files) => files.remove(&path),
                None => {
                    !layout::is_among_tests(&path) && !test_files.contains(&path) && !path.starts_with('.')
                }
            };
            if is_reported {
                report.files.push(FileCoverage::new(
                    path.clone(),
                    &source,
                    file_hits.hits.into_iter().collect(),
                ));
            }
            let modified = fs::metadata(self.project.join(&path)).and_then(|file| file.modified());
            if modified.is_ok_and(|time| (self.start..=SystemTime::now()).contains(&time)) {
                self.map.uncounted.insert(path.clone());
            }
            let line_sets = file_hits.line_sets.into_iter().collect();
            self.map.files.insert(path, MappedFile { source, counted, line_sets, scopes });
        }
        for path in self.reported.into_iter().flatten() {
            report.files.extend(
                read_source(&self.project, &path).map(|source| FileCoverage::unloaded(path, &source)),
            );
        }
        report.files.sort_by(|left, right| left.path.cmp(&right.path));
        self.map.accesses = Some(Accesses::take(&self.project, self.accesses, self.start));
        self.map.record_unseen_files(&self.project, self.start);
        Some((report, self.map))
    }

    /// Works out which tests each segment served. Hooks serve their process's tests of the files on either
    /// side.
    fn attribute(&mut self) {
        let mut numbers: HashMap<&TestKey, u32> = HashMap::new();
        let mut by_test_file: HashMap<(u32, &str), Vec<u32>> = HashMap::new();
        let mut by_process: HashMap<u32, BTreeMap<usize, &str>> = HashMap::new();
        for (index, (process, during, _)) in self.segments.iter().enumerate() {
            let During::Test { key, home } = during else { continue };
            if let Some(test) = self.results.remove(key) {
                numbers.insert(key, self.map.tests.len() as u32);
                self.map.tests.push(MappedTest { test_file: home.clone(), ..test });
            }
            by_test_file.entry((*process, home)).or_default().extend(numbers.get(key));
            by_process.entry(*process).or_default().insert(index, home);
        }
        for (index, (process, during, spawned)) in self.segments.iter().enumerate() {
            let tests: Vec<u32> = match (during, by_process.get(process)) {
                (During::Test { key, .. }, _) => numbers.get(key).copied().into_iter().collect(),
                (During::Hooks, Some(test_files)) => {
                    let sides = [test_files.range(..index).next_back(), test_files.range(index..).next()];
                    let sides: BTreeSet<&str> = sides.into_iter().flatten().map(|(_, home)| *home).collect();
                    sides.into_iter().flat_map(|home| &by_test_file[&(*process, home)]).copied().collect()
                }
                _ => Vec::new(),
            };
            tests.iter().for_each(|test| self.map.tests[*test as usize].spawned |= spawned);
            self.map.segments.push(Segment { process: *process, tests });
        }
    }
}

impl CoverageMap {
    /// Records the files that the run has no counts for.
    fn record_unseen_files(&mut self, project: &Path, start: SystemTime) {
        let mut unseen = layout::files(project, "");
        if let Some(accesses) = &mut self.accesses {
            let visible: BTreeSet<&String> = unseen.iter().collect();
            let used =
                self.files.keys().chain(&self.uncounted).chain(&accesses.read).chain(accesses.probed.keys());
            let ignored = used.filter(|path| !layout::is_outside(path) && !visible.contains(path));
            accesses.ignored = ignored.filter(|path| project.join(path).is_file()).cloned().collect();
        }
        unseen.retain(|path| !self.files.contains_key(path) && !self.uncounted.contains(path));
        self.unloaded = unseen.extract_if(.., |path| layout::is_source(path)).collect();
        unseen.retain(|path| !layout::is_named_as_test(path) && !layout::is_bystander(path, true));
        let used = self.uncounted.iter().chain(self.accesses.iter().flat_map(|accesses| &accesses.read));
        let used = used.filter(|path| !self.files.contains_key(*path)).cloned();
        self.inputs = Inputs::take(project, unseen.into_iter().chain(used).collect::<BTreeSet<_>>(), start);
    }
}

impl FileHits {
    /// Counts the lines that run at load time for one load only. Several processes may each load a file that
    /// a serial run loads once.
    fn count_one_load(&mut self, scopes: &[Scope]) {
        let extra = self.loaders.len().saturating_sub(1) as u64;
        let is_deferred = |line: u32| {
            scopes.iter().any(|scope| {
                scope.kind != ScopeKind::File && line > *scope.span.start() && line <= *scope.span.end()
            })
        };
        let repeated =
            self.hits.iter_mut().filter(|(line, hits)| extra > 0 && **hits > extra && !is_deferred(**line));
        repeated.for_each(|(_, hits)| *hits -= extra);
    }
}
