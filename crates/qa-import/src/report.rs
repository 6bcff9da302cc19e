//! One run's results as a file gives them, whatever its format.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use jiff::Timestamp;
use qa_tapj::{Event, Final, Suite, Test};
use regex::bytes::Regex;

use crate::problem::Fault;
use crate::{junit, tapj};

const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct Report {
    /// Its `run` is empty unless qa wrote it, and its `start` is 1970 unless the file gives one.
    pub(crate) suite: Suite,
    /// What comes between the suite's start and its end.
    pub(crate) events: Vec<Event>,
    /// A run that was cut short has none.
    pub(crate) end: Option<Final>,
    /// Where it stands in the file's text.
    pub(crate) span: Range<usize>,
    /// The first value that was not understood.
    pub(crate) warning: Option<Fault>,
}

impl Report {
    /// A JUnit file has one report. A TAP-J file has one for each stream in it.
    pub(crate) fn parse(text: &str) -> Result<Vec<Self>, Fault> {
        let content = text.trim_start();
        let line = 1 + text[..text.len() - content.len()].matches('\n').count() as u64;
        match content.chars().next() {
            Some('<') => Ok(vec![junit::parse(text)?]),
            Some('{') => tapj::parse(text),
            Some(_) => Err(Fault::on_line(line, "neither JUnit XML, which begins with <, nor TAP-J, with {")),
            None => Err(Fault::on_line(1, "the file is empty")),
        }
    }

    pub(crate) fn has_own_time(&self) -> bool {
        self.suite.start > Timestamp::UNIX_EPOCH
    }

    pub(crate) fn tests_mut(&mut self) -> impl Iterator<Item = &mut Test> {
        self.events.iter_mut().filter_map(|event| match event {
            Event::TestFinished(test) => Some(&mut **test),
            _ => None,
        })
    }
}

/// A file's text, with Unix line ends.
pub(crate) fn read_text(path: &Path) -> Result<String, Fault> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)"#).expect("the pattern is valid")
    });
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(Fault::new(format!("larger than the limit of {} MiB; split it", MAX_FILE_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let encoding = match DECLARED.captures(&bytes) {
        // A declaration that is legible as ASCII cannot be right about UTF-16; `output_encoding` knows that.
        Some(found) => Encoding::for_label(&found[1]).map(Encoding::output_encoding).ok_or_else(|| {
            Fault::on_line(
                1,
                format!("unknown encoding {}; convert the file to UTF-8", found[1].escape_ascii()),
            )
        })?,
        None => UTF_8,
    };
    Ok(encoding.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
