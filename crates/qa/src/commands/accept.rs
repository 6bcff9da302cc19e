//! `qa accept`: shows how pending results differ from their references, and makes them the references.

use qa_command::{Exit, Failure, Outcome};
use qa_reference::{Difference, Review, ReviewStatus, accept};
use qa_report::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, count};

use crate::output::{Print, TextOrJson, print_json};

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
    format: TextOrJson,
}

impl Accept {
    pub(crate) fn execute(self) -> Outcome {
        let (reviews, moved) = accept(&self.names, self.dry_run)?;
        match self.format {
            TextOrJson::Text => self.print(&reviews),
            TextOrJson::Json => print_json(&reviews),
        }?;
        let is_any_left = !self.dry_run && reviews.iter().any(|review| !review.accepted);
        moved.map(|()| if is_any_left { Exit::RED } else { Exit::GREEN })
    }

    fn print(&self, reviews: &[Review]) -> Result<(), Failure> {
        let mut page = Page::new();
        reviews.iter().for_each(|review| describe(review, &mut page));
        page.gap();
        let ready = reviews.iter().filter(|review| review.status != ReviewStatus::Stale).count();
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

fn describe(review: &Review, page: &mut Page) {
    page.gap();
    let summary = match review.status {
        ReviewStatus::New => format!("new, {}", count(review.differences.len(), "row")),
        _ => count(review.differences.len(), "difference"),
    };
    page.long_line([(BOLD, review.file.clone()), (DIM, format!("  {summary}"))]);
    for difference in review.differences.iter().take(MOST_SHOWN) {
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
                (PLAIN, by.map(|by| format!(" ({})", amount(by))).unwrap_or_default()),
            ],
        });
    }
    if let Some(more) = review.differences.len().checked_sub(MOST_SHOWN).filter(|more| *more > 0) {
        page.line([(DIM, format!("  and {more} more, which --format json lists"))]);
    }
    if review.status == ReviewStatus::Stale {
        let advice = "This result is older than its reference, and is left alone. Run its test again, or delete the .new file.";
        page.paragraph(2, YELLOW, advice);
    }
}

fn amount(by: f64) -> String {
    if (1e-4..1e15).contains(&by.abs()) { format!("{by:+}") } else { format!("{by:+e}") }
}
