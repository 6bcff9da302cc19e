//! A run's line coverage, counted as SimpleCov counts it.

use std::io::{self, Write};

use crate::span::Span;

#[derive(Debug, Default)]
pub struct CoverageReport {
    /// The files, sorted by path.
    pub files: Vec<FileCoverage>,
}

#[derive(Debug)]
pub struct FileCoverage {
    pub path: String,
    /// Each line that counts, and how often it ran.
    hits: Vec<(u32, u64)>,
}

impl CoverageReport {
    pub fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        // The format has no way to quote a path.
        for file in self.files.iter().filter(|file| !file.path.contains(['\n', '\r'])) {
            writeln!(out, "SF:{}", file.path)?;
            file.hits.iter().try_for_each(|(line, hits)| writeln!(out, "DA:{line},{hits}"))?;
            writeln!(out, "LF:{}\nLH:{}\nend_of_record", file.lines(), file.covered())?;
        }
        out.flush()
    }
}

impl FileCoverage {
    /// Builds a file's report, without the lines between `# :nocov:` comments.
    pub(crate) fn new(path: String, source: &str, mut hits: Vec<(u32, u64)>) -> Self {
        let is_switch = |text: &str| {
            text.trim_start()
                .strip_prefix('#')
                .is_some_and(|comment| comment.trim_start().starts_with(":nocov:"))
        };
        let switches: Vec<u32> =
            (1..).zip(source.lines()).filter(|(_, text)| is_switch(text)).map(|(line, _)| line).collect();
        hits.retain(|(line, _)| switches.partition_point(|switch| switch < line) % 2 == 0);
        Self { path, hits }
    }

    /// Builds the report of a file that was never loaded. Every line counts that is neither blank nor a
    /// comment.
    pub(crate) fn unloaded(path: String, source: &str) -> Self {
        let is_code = |text: &str| text.trim_start().starts_with(|first| first != '#');
        let lines = (1..).zip(source.lines()).filter(|(_, text)| is_code(text));
        Self::new(path, source, lines.map(|(line, _)| (line, 0)).collect())
    }

    pub fn lines(&self) -> usize {
        self.hits.len()
    }

    pub fn covered(&self) -> usize {
        self.hits.iter().filter(|(_, hits)| *hits > 0).count()
    }

    /// The ranges of missed lines. Missed lines that have no covered line between them make one range.
    pub fn missed(&self) -> impl Iterator<Item = Span> {
        let runs = self.hits.split(|(_, hits)| *hits > 0);
        runs.filter_map(|run| Some(run.first()?.0..=run.last()?.0))
    }
}
