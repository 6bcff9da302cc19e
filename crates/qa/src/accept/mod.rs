//! `qa accept`: shows how pending results differ from their references, and makes them the references.

mod differences;
mod pending;
mod table;

use std::fs;

use serde::Serialize;

use self::differences::Difference;
use self::pending::Pending;
use crate::exit::{Exit, Failure, Outcome};
use crate::history::view::{BOLD, Brief, DIM, GREEN, PLAIN, Page, RED, YELLOW, count, print_json};

const EXAMPLES: &str = "\
Examples:
  qa accept --dry-run    Show every difference, and change nothing
  qa accept              Accept every pending result
  qa accept loans        Accept one, or a folder of them";

const MOST_SHOWN: usize = 50;

/// Show how new results differ from their references, and accept them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Accept {
    /// References' names, files or folders [default: all that have a pending result]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show the differences, and accept nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// What to print on standard output
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Brief,
}

#[derive(Serialize)]
struct Review {
    name: String,
    file: String,
    status: Status,
    accepted: bool,
    differences: Vec<Difference>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    New,
    Changed,
    /// The reference has changed since the result was saved.
    Stale,
}

impl Accept {
    pub(crate) fn execute(self) -> Outcome {
        let pending = pending::find(&self.names)?;
        // All are read before any is moved, so that one which cannot be read leaves everything as it was.
        let mut reviews = pending.iter().map(review).collect::<Result<Vec<_>, _>>()?;
        let mut moved = Ok(());
        for (one, review) in pending.iter().zip(&mut reviews) {
            if moved.is_ok() && !self.dry_run && review.status != Status::Stale {
                moved = fs::rename(&one.result, &one.reference)
                    .map_err(|error| Failure::unable(format!("cannot replace {}: {error}", review.file)));
                review.accepted = moved.is_ok();
            }
        }
        match self.format {
            Brief::Text => self.print(&reviews),
            Brief::Json => print_json(&reviews),
        }?;
        let is_any_left = !self.dry_run && reviews.iter().any(|review| !review.accepted);
        moved.map(|()| if is_any_left { Exit::RED } else { Exit::GREEN })
    }

    fn print(&self, reviews: &[Review]) -> Result<(), Failure> {
        let mut page = Page::new();
        reviews.iter().for_each(|review| review.describe(&mut page));
        page.gap();
        let ready = reviews.iter().filter(|review| review.status != Status::Stale).count();
        let accepted = reviews.iter().filter(|review| review.accepted).count();
        if reviews.is_empty() {
            page.paragraph(0, PLAIN, "No result is waiting to be accepted.");
        } else if !self.dry_run {
            page.paragraph(
                0,
                if accepted > 0 { GREEN } else { PLAIN },
                &format!("Accepted {}.", count(accepted, "result")),
            );
        } else if ready > 0 {
            let words = ["qa", "accept"].into_iter().chain(self.names.iter().map(String::as_str));
            let command = qa_report::pasteable(&shlex::try_join(words).unwrap_or_default());
            page.next(&format!("To accept {}:", count(ready, "result")), command);
        }
        page.print()
    }
}

fn review(pending: &Pending) -> Result<Review, Failure> {
    let status = match pending.reference.exists() {
        false => Status::New,
        true if pending.is_stale() => Status::Stale,
        true => Status::Changed,
    };
    let old = if status == Status::New { Vec::new() } else { table::read(&pending.reference)? };
    let differences = differences::between(&old, &table::read(&pending.result)?);
    Ok(Review {
        name: pending.name.clone(),
        file: pending.reference.display().to_string(),
        status,
        accepted: false,
        differences,
    })
}

impl Review {
    fn describe(&self, page: &mut Page) {
        page.gap();
        let summary = match self.status {
            Status::New => format!("new, {}", count(self.differences.len(), "row")),
            _ => count(self.differences.len(), "difference"),
        };
        page.long_line([(BOLD, self.file.clone()), (DIM, format!("  {summary}"))]);
        for difference in self.differences.iter().take(MOST_SHOWN) {
            page.long_line(match difference {
                Difference::Added { row, cells } => {
                    vec![(DIM, format!("  row {row}: ")), (GREEN, format!("+ {}", cells.join(" | ")))]
                }
                Difference::Removed { row, cells } => {
                    vec![(DIM, format!("  row {row}: ")), (RED, format!("- {}", cells.join(" | ")))]
                }
                Difference::Changed { row, column, heading, old, new, by } => vec![
                    (
                        DIM,
                        format!(
                            "  row {row}, column {column}{}: ",
                            heading.as_ref().map(|name| format!(" ({name})")).unwrap_or_default()
                        ),
                    ),
                    (RED, old.clone().unwrap_or("nothing".to_owned())),
                    (PLAIN, " → ".to_owned()),
                    (GREEN, new.clone().unwrap_or("nothing".to_owned())),
                    (PLAIN, by.map(|by| format!(" ({})", differences::amount(by))).unwrap_or_default()),
                ],
            });
        }
        if let Some(more) = self.differences.len().checked_sub(MOST_SHOWN).filter(|more| *more > 0) {
            page.line([(DIM, format!("  and {more} more, which --format json lists"))]);
        }
        if self.status == Status::Stale {
            let advice = "This result is older than its reference, and is left alone. Run its test again, or delete the .new file.";
            page.paragraph(2, YELLOW, advice);
        }
    }
}
