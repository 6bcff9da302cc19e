//! `qa prune`: removes old runs from the archive.

use jiff::{SignedDuration, Timestamp};
use qa_archive::{Archive, RunFilter};
use qa_command::{Exit, Failure, Outcome, tell};
use qa_history::{ArchiveLocation, create_archive, open_archive};
use qa_report::{PLAIN, Page, count, megabytes};
use qa_s3::{Bucket, Mirror, S3Settings};
use serde_json::json;

use crate::output::{Print, TextOrJson, print_json};

/// Remove old runs from the archive, and give their space back
///
/// With an S3 archive they are removed from the bucket, for everyone who shares it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa prune --days 30              Keep the last 30 days
  qa prune --days 30 --dry-run    Only say what would go")]
pub(crate) struct Prune {
    /// Keep the runs that began in the last N days
    #[arg(long, value_name = "N")]
    days: u32,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: TextOrJson,
}

impl Prune {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let mut archive = open_archive(&location.folder)?;
        let age = SignedDuration::from_hours(24 * i64::from(self.days));
        let time = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
        let old = archive.runs_before(time)?;
        let (removed, kept) = match &location.address {
            None => (old.len(), (archive.count(&RunFilter::default())?.0 as usize).saturating_sub(old.len())),
            // The bucket comes first, or the cache would fetch again what it had dropped.
            Some(address) => Bucket::open(address, &S3Settings::from_environment())
                .and_then(|bucket| Mirror::prune(&bucket, &archive, time, self.dry_run))
                .map(|pruned| (pruned.removed, pruned.kept))
                .map_err(|error| Failure::unable(format!("cannot prune {address}: {error}")))?,
        };
        let before = archive.bytes()?;
        if !(old.is_empty() || self.dry_run) {
            drop(archive);
            archive = create_archive(&location.folder)?;
            archive.prune(&old)?;
            shrink(&archive);
        }
        let after = archive.bytes()?;

        if self.format == TextOrJson::Json {
            print_json(&json!({"removed": removed, "kept": kept, "dry_run": self.dry_run}))?;
            return Ok(Exit::GREEN);
        }
        let days = count(self.days, "day");
        let (old_runs, before, after) = (count(removed, "run"), megabytes(before), megabytes(after));
        let summary = match (removed == 0, self.dry_run) {
            (true, _) => format!("No run is older than {days}. The archive has {}.", count(kept, "run")),
            (false, true) => format!("Would remove {old_runs} older than {days}, and keep {kept}."),
            (false, false) if location.address.is_some() => {
                format!("Removed {old_runs} older than {days} from {}, and kept {kept}.", location.name())
            }
            (false, false) => {
                format!("Removed {old_runs} older than {days}, and kept {kept}: from {before} to {after}.")
            }
        };
        let mut page = Page::new();
        page.paragraph(0, PLAIN, &summary);
        page.print()?;
        Ok(Exit::GREEN)
    }
}

fn shrink(archive: &Archive) {
    if let Err(error) = archive.shrink() {
        tell(format_args!("the file keeps its size, and later runs will reuse the space: {error}"));
    }
}
