//! `qa values`: the inputs that methods tell apart, and whether the tests try them.

mod cases;
mod check;
mod files;
mod format;
mod json;
mod observed;
mod report;

use std::path::PathBuf;

use qa_command::{Exit, Failure, Outcome, tell};
use qa_values::Detail;

use self::cases::Cases;
use self::format::ValuesFormat;
use crate::run::request::RunRequest;

const EXAMPLES: &str = "\
Examples:
  qa values lib/loan.rb                             One value for each class of input
  qa values lib/loan.rb --boundaries                Each range's ends and middle too
  qa values lib/loan.rb --cases each --format csv   Rows to fill in with expected results
  qa values lib/loan.rb --check                     What the suite never passes in
  qa values lib/loan.rb --check -- rspec spec/loan  The same, for a part of the suite";

/// Suggest the input values that methods tell apart, and check that the tests try them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Values {
    /// Ruby files, or folders of them; none is run
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Add each range's ends and middle, and the values just outside it
    #[arg(long)]
    boundaries: bool,
    /// Print the test cases, one a row
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    cases: Option<Cases>,
    /// Run the suite, list the classes and boundaries that no test passed in, and exit 1 if there are any
    #[arg(long)]
    check: bool,
    /// What to print on standard output
    #[arg(long, default_value = "text", ignore_case = true)]
    format: ValuesFormat,
    /// The run that --check makes, as it would follow `qa` [default: the whole suite]
    #[arg(last = true, value_name = "RUN")]
    run: Vec<String>,
}

impl Values {
    /// Runs the command. `interpret` parses the arguments of the run that `--check` makes, with the
    /// project's settings.
    pub(crate) fn execute(
        self,
        project: PathBuf,
        interpret: impl FnOnce(Vec<String>) -> Result<RunRequest, Failure>,
    ) -> Outcome {
        if self.check && self.cases.is_some() {
            return Err(Failure::usage(
                "--check and --cases each print a report of their own. Give one of them.",
            ));
        } else if !self.check && !self.run.is_empty() {
            return Err(Failure::usage(
                "the words after `--` name a run, which only --check makes. Add --check.",
            ));
        }
        let detail = if self.boundaries { Detail::Boundaries } else { Detail::Classes };
        let (sources, refusals) = files::parse(&self.files)?;
        refusals.iter().for_each(|refusal| tell(&refusal.message));
        // A check or a table of cases would look whole, and not be.
        if !refusals.is_empty() && (sources.is_empty() || self.check || self.cases.is_some()) {
            return Ok(Exit::USAGE);
        }
        let methods = qa_values::methods(&sources).map_err(Failure::usage)?;
        match (self.cases, self.format) {
            _ if self.check => {
                return check::execute(&methods, detail, self.format, interpret(self.run)?, project);
            }
            (Some(cases), format) => cases.print(&methods, detail, format),
            (None, ValuesFormat::Text) => report::print(&methods, detail, &self.files),
            (None, ValuesFormat::Json) => json::print(&methods, detail, None),
            (None, ValuesFormat::Csv) => report::print_csv(&methods, detail),
        }?;
        Ok(if refusals.is_empty() { Exit::GREEN } else { Exit::USAGE })
    }
}
