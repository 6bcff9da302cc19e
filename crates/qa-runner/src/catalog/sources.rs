//! The project's source text, for snippets and for the keys of tests that have no description.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use qa_tapj::Snippet;

const CONTEXT_LINES: u32 = 2;
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
const MAX_LINE_CHARACTERS: usize = 500;

/// A cache of the lines of the project's files.
pub(crate) struct Sources {
    project: PathBuf,
    files: HashMap<String, Vec<String>>,
}

impl Sources {
    pub(crate) fn new(project: PathBuf) -> Self {
        Self { project, files: HashMap::new() }
    }

    /// The lines of `file`, which are empty if the file cannot be read.
    fn lines(&mut self, file: &str) -> &[String] {
        if !self.files.contains_key(file) {
            let (path, mut bytes) = (self.project.join(file), Vec::new());
            if path.is_file() {
                let _ = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
            }
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').lines();
            let lines = lines.map(|line| line.chars().take(MAX_LINE_CHARACTERS).collect());
            self.files.insert(file.to_owned(), lines.collect());
        }
        &self.files[file]
    }

    pub(crate) fn line(&mut self, file: &str, line: u32) -> Option<&str> {
        self.lines(file).get(line.checked_sub(1)? as usize).map(|text| text.trim())
    }

    pub(crate) fn snippet(&mut self, file: &str, line: u32) -> Option<Snippet> {
        self.line(file, line)?;
        let first_line = line.saturating_sub(CONTEXT_LINES).max(1);
        let lines =
            self.lines(file).iter().take((line + CONTEXT_LINES) as usize).skip(first_line as usize - 1);
        Some(Snippet { first_line, lines: lines.cloned().collect() })
    }

    /// The given line and the following lines that are indented further.
    pub(crate) fn block(&mut self, file: &str, line: u32) -> &[String] {
        let indent = |text: &str| text.len() - text.trim_start().len();
        let lines = self.lines(file).get(line.saturating_sub(1) as usize..).unwrap_or_default();
        let Some((first, rest)) = lines.split_first() else { return &[] };
        let inner = rest.iter().take_while(|text| text.trim().is_empty() || indent(text) > indent(first));
        &lines[..=inner.count()]
    }
}
