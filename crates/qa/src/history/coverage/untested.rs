//! `qa untested`: the sources that no test runs, and that have no test file on the parallel path.

use std::path::Path;

use qa_coverage::{parallel_tests, sources};
use serde_json::json;

use crate::exit::{self, Exit, Outcome};
use crate::history::view::{self, Brief, PLAIN, Page, count};

/// List the source files that no test runs and that have no test file of their own
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa untested                  List them, from lib/ and app/
  qa untested --format json    The same, for a script")]
pub(crate) struct Untested {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Brief,
}

impl Untested {
    pub(in crate::history) fn execute(self, folder: &Path) -> Outcome {
        let project = super::project()?;
        let atlas = crate::history::open(folder)?.coverage(None)?;
        let mut files = sources(&project);
        let all = files.len();
        files.retain(|file| !atlas.is_exercised(file) && parallel_tests(&project, file).is_empty());
        if self.format == Brief::Json {
            view::print_json(&json!({"files": files, "sources": all, "guess": atlas.is_empty()}))?;
            return Ok(Exit::GREEN);
        }
        let mut page = Page::new();
        files.iter().for_each(|file| page.long_line([(PLAIN, file.clone())]));
        page.print()?;
        let verb = if files.len() == 1 { "is" } else { "are" };
        exit::tell(format_args!(
            "{} of {} under lib/ and app/ {verb} untested",
            files.len(),
            count(all, "source file")
        ));
        if atlas.is_empty() {
            exit::tell(
                "this is a guess from file names, as there is no coverage map. Run with --coverage to make one.",
            );
        }
        Ok(Exit::GREEN)
    }
}
