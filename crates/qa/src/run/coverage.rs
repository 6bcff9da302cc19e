//! `--coverage` and `--save-lcov`: measures a run, then reports and archives what it found.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use qa_command::{Failure, tell, unwritable};
use qa_coverage::CoverageRecorder;
use qa_history::create_archive;
use qa_runner::Config;
use qa_tapj::{Ending, Event, Suite};
use serde::Serialize;

use super::coverage_table;
use super::role::RunRole;
use crate::overwrite::OutputFile;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct CoverageFlags {
    /// Print line coverage, and keep a map of which tests run which lines for --changed
    #[arg(long, help_heading = "Reporting")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    coverage: bool,
    /// Save line coverage in LCOV's format
    #[arg(long, value_name = "FILE", help_heading = "Reporting")]
    #[serde(skip)]
    pub(super) save_lcov: Option<PathBuf>,
}

pub(crate) struct Coverage {
    recording: CoverageRecorder,
    lcov: Option<(PathBuf, OutputFile)>,
    archive: Option<PathBuf>,
    is_collected: bool,
    is_printed: bool,
    stdout_is_taken: bool,
    /// Whether the run takes the whole suite, with no target, filter or shard.
    is_whole: bool,
    /// Whether the run came to its end. It is `None` until the run has finished.
    is_complete: Option<bool>,
}

impl CoverageFlags {
    pub(super) fn is_wanted(&self) -> bool {
        self.coverage || self.save_lcov.is_some()
    }

    pub(crate) fn open(
        &self,
        config: &Config,
        archive: Option<&Path>,
        role: RunRole<'_>,
    ) -> Result<Option<Coverage>, Failure> {
        if !self.is_wanted() {
            return Ok(None);
        }
        let lcov =
            self.save_lcov.as_ref().map(|path| OutputFile::check(path).map(|file| (path.clone(), file)));
        let lists = [
            &config.selection.targets,
            &config.settings.exclude,
            &config.selection.filter_arguments,
            &config.settings.arguments,
        ];
        Ok(Some(Coverage {
            recording: CoverageRecorder::new(&config.project, config.settings.framework.name()),
            lcov: lcov.transpose()?,
            // A node that dies takes counts with it, and a map with gaps would let --changed skip tests.
            archive: archive.filter(|_| matches!(role, RunRole::Whole)).map(Path::to_owned),
            is_collected: matches!(role, RunRole::Collector(_)),
            is_printed: self.coverage,
            stdout_is_taken: config.output.stdout_is_taken,
            is_whole: lists.iter().all(|list| list.is_empty())
                && config.selection.filter.is_none()
                && config.selection.shard.is_none()
                && config.selection.failures.is_none()
                && config.selection.affected.is_none(),
            is_complete: None,
        }))
    }
}

impl Coverage {
    pub(crate) fn record(&mut self, event: &Event) {
        self.recording.record(event);
        match event {
            // The map would say that no test runs any line.
            Event::SuiteStarted(suite) if Suite::is_dry_run(&suite.settings) => self.archive = None,
            Event::SuiteFinished(end) => self.is_complete = Some(end.ending == Ending::Complete),
            _ => {}
        }
    }

    pub(super) fn finish(self) -> Result<(), Failure> {
        let Some(is_complete) = self.is_complete else { return Ok(()) };
        let Some((report, map)) = self.recording.finish() else {
            if self.is_collected {
                return Err(Failure::unable("not every node measured coverage. Give them all --coverage."));
            }
            return Err(Failure::unable(
                "cannot measure coverage: the suite starts Ruby's Coverage before qa can, or in a mode that counts no \
                 lines (oneshot_lines, Coverage.setup). Turn that off for this run.",
            ));
        };
        if self.is_printed && !map.is_empty() {
            coverage_table::print_report(&report, is_complete, self.stdout_is_taken)?;
        }
        if let Some(folder) = self.archive.filter(|_| !map.is_empty())
            && let Err(failure) = create_archive(&folder)
                .and_then(|archive| Ok(archive.save_coverage(map, self.is_whole && is_complete)?))
        {
            tell(format_args!("warning: the coverage map is not archived: {}", failure.message));
        }
        let Some((path, mut file)) = self.lcov else { return Ok(()) };
        file.open()
            .and_then(|file| report.write_lcov(&mut BufWriter::new(file)))
            .map_err(|error| unwritable(&path, &error))
    }
}
