//! Workflow commands that make GitHub Actions show failures beside the code.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use qa_tapj::{Attempt, Event, Final, Sink, Test};

use crate::text::{abridge, gist, printable};
use crate::words;

/// GitHub cuts a message at 4,096 characters.
const MESSAGE_BYTES: usize = 3000;
const TITLE_COLUMNS: usize = 200;

/// Writes an error for each failure, and a warning for each flaky test, to standard output.
pub struct Annotations {
    prefix: PathBuf,
}

impl Annotations {
    /// `prefix` is the project's folder, relative to the repository.
    pub fn new(prefix: PathBuf) -> Self {
        Self { prefix }
    }

    fn command(&self, event: &Event) -> Option<String> {
        match event {
            Event::TestFinished(test) if test.last.status.is_failure() => {
                Some(self.annotate("error", &words::title(test), test, &test.last))
            }
            Event::TestFinished(test) if test.is_flaky() => {
                let title = format!("Flaky: {}", words::title(test));
                Some(self.annotate("warning", &title, test, test.earlier.first()?))
            }
            Event::SuiteFinished(end) => unexplained(end),
            _ => None,
        }
    }

    fn annotate(&self, level: &str, title: &str, test: &Test, attempt: &Attempt) -> String {
        let raised_at = attempt.exception.as_ref().map(|exception| (&exception.file, exception.line));
        let place = raised_at
            .into_iter()
            .chain([(&test.file, test.line)])
            .find_map(|(file, line)| Some((self.in_repository(file.as_deref()?)?, line)));
        let mut properties = String::new();
        if let Some((file, line)) = place {
            properties += &format!("file={},", property(&file.to_string_lossy()));
            properties.extend(line.map(|line| format!("line={line},")));
        }
        let message = format!("{}\n\n{}", abridge(&words::complaint(attempt), MESSAGE_BYTES), test.id);
        format!("::{level} {properties}title={}::{}\n", property(&gist(title, TITLE_COLUMNS)), data(&message))
    }

    /// GitHub matches paths as text, so `.` and `..` must go.
    fn in_repository(&self, file: &str) -> Option<PathBuf> {
        let mut path = PathBuf::new();
        for component in self.prefix.components().chain(Path::new(file).components()) {
            match component {
                Component::Normal(name) => path.push(name),
                Component::CurDir => {}
                Component::ParentDir if path.pop() => {}
                _ => return None,
            }
        }
        Some(path)
    }
}

impl Sink for Annotations {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.command(event).map_or(Ok(()), |command| io::stdout().write_all(command.as_bytes()))
    }
}

/// A red run that has no failure to point at still gets an annotation.
fn unexplained(end: &Final) -> Option<String> {
    let caveat = words::caveat(end).filter(|_| end.counts.failures() == 0)?;
    Some(format!("::error title=qa::{}\n", data(&caveat)))
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
