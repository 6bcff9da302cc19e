//! `qa untested`: the sources that no test runs, and that have no test file on the parallel path.

use qa_command::{Exit, Outcome, tell, working_folder};
use qa_coverage::{parallel_tests, sources};
use qa_history::{ArchiveLocation, open_archive};
use qa_report::{PLAIN, Page, count};
use serde_json::json;

use crate::output::{Print, TextOrJson, print_json};

/// List the source files that no test runs and that have no test file of their own
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa untested                  List them, from lib/ and app/
  qa untested --format json    The same, for a script")]
pub(crate) struct Untested {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: TextOrJson,
}

impl Untested {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let project = working_folder()?;
        let atlas = open_archive(&location.folder)?.coverage(None)?;
        let mut files = sources(&project);
        let all = files.len();
        files.retain(|file| !atlas.is_exercised(file) && parallel_tests(&project, file).is_empty());
        if self.format == TextOrJson::Json {
            print_json(&json!({"files": files, "sources": all, "guess": atlas.is_empty()}))?;
            return Ok(Exit::GREEN);
        }
        let mut page = Page::new();
        files.iter().for_each(|file| page.long_line([(PLAIN, file.clone())]));
        page.print()?;
        let verb = if files.len() == 1 { "is" } else { "are" };
        tell(format_args!(
            "{} of {} under lib/ and app/ {verb} untested",
            files.len(),
            count(all, "source file")
        ));
        if atlas.is_empty() {
            tell(
                "this is a guess from file names, as there is no coverage map. Run with --coverage to make one.",
            );
        }
        Ok(Exit::GREEN)
    }
}
