//! `qa report` and `--save-html`: a run and the flaky ranking as one HTML file.

mod ranking;
pub(super) mod steps;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use qa_tapj::{Event, Sink};

use super::Survey;
use super::window::Window;
use crate::exit::{self, Exit, Failure, Outcome};
use crate::history::export;

/// Write an archived run and the flaky ranking as one HTML file
///
/// The page works offline. It has the results with their failures, a timeline of the workers, the slowest
/// tests, and each flaky test's history and diagnosis.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa report -o report.html                   The last run
  qa report 42 -o report.html                Another one
  qa report -o report.html --days-back 30    With a longer look for flaky tests")]
pub(crate) struct Report {
    /// A number from `qa runs`, the start of a run's id, or `last` [default: the last, of --suite-label if given]
    run: Option<String>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    window: Window,
}

impl Report {
    pub(crate) fn execute(self, folder: &Path) -> Outcome {
        let survey = Survey::take(folder, self.window)?;
        let run = match (self.run, survey.window.selection().label) {
            (None, Some(label)) => survey.archive.runs(Some(&label), 1)?.pop().ok_or_else(|| {
                let list = crate::history::suggest(folder, "runs");
                Failure::usage(format!(
                    "the archive has no run with the label {label:?}; `{list}` lists them"
                ))
            })?,
            (name, _) => export::find(&survey.archive, folder, name.as_deref().unwrap_or("last").trim())?,
        };
        let mut report = qa_html::Report::default();
        survey.archive.export(run.number)?.iter().for_each(|event| report.add(event));
        let ranking = ranking::of(&survey)?;

        if self.output == Path::new("-") {
            return exit::print(|output| report.write(output, Some(&ranking), None)).map(|()| Exit::GREEN);
        }
        let shown = self.output.display();
        if self
            .output
            .canonicalize()
            .is_ok_and(|path| survey.archive.path().canonicalize().ok() == Some(path))
        {
            return Err(Failure::usage(format!("{shown} is the archive itself; name another file")));
        }
        let write = || {
            self.output.parent().map(fs::create_dir_all).transpose()?;
            report.write(File::create(&self.output)?, Some(&ranking), None)
        };
        write().map_err(|error| Failure::unable(format!("cannot write {shown}: {error}")))?;
        exit::tell(format_args!("wrote run {} to {shown}", run.number));
        Ok(Exit::GREEN)
    }
}

/// Gives the SVG of the run's flamegraph, once the run is over.
pub(crate) type Flamegraph = Box<dyn FnMut() -> Option<String>>;

/// Writes the page at the end of a live run. For the ranking to count that run, the sink must come after
/// the archive's recorder.
pub(crate) fn sink(
    output: impl Write + 'static,
    archive: Option<&Path>,
    flamegraph: Option<Flamegraph>,
) -> Box<dyn Sink> {
    Box::new(Live { output, report: Default::default(), archive: archive.map(Path::to_owned), flamegraph })
}

struct Live<W> {
    output: W,
    report: qa_html::Report,
    archive: Option<PathBuf>,
    flamegraph: Option<Flamegraph>,
}

impl<W: Write> Sink for Live<W> {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        self.report.add(event);
        if !matches!(event, Event::SuiteFinished(_)) {
            return Ok(());
        }
        // Trouble with the archive must not cost the user the run's own results.
        let ranking = self.archive.as_deref().map(|folder| {
            Survey::take(folder, Window::default()).and_then(|survey| ranking::of(&survey)).unwrap_or_else(
                |failure| qa_html::Ranking {
                    remarks: vec![format!("There is no ranking: {}.", failure.message)],
                    ..Default::default()
                },
            )
        });
        let flamegraph = self.flamegraph.as_mut().and_then(|svg| svg());
        self.report.write(&mut self.output, ranking.as_ref(), flamegraph.as_deref())
    }
}
