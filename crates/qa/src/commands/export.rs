//! `qa export`: one archived run as TAP-J.

use qa_command::{Exit, Outcome, tell};
use qa_history::{ArchiveLocation, open_archive};
use qa_tapj::{Sink, Writer};

use crate::output::write_json;

/// Write one archived run to standard output as TAP-J
///
/// It has everything that the run reported, except the output of tests that passed. `qa import` reads it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa export last > run.tapj
  qa export 42 | jq 'select(.status == \"fail\") | .label'")]
pub(crate) struct Export {
    /// A number from `qa runs`, the start of a run's id, or `last`
    run: String,
}

impl Export {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let archive = open_archive(&location.folder)?;
        let run = location.find_run(&archive, self.run.trim())?;
        let events = archive.export(run.number)?;
        write_json(|output| {
            let mut writer = Writer::new(output);
            events.iter().try_for_each(|event| writer.record(event)).and_then(|()| writer.tick())
        })?;
        if run.cut {
            tell(format_args!("run {} was cut short, so it has no final line", run.number));
        }
        Ok(Exit::GREEN)
    }
}
