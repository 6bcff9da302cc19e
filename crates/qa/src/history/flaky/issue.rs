//! `qa flaky issue`: all that is known of one test, as an issue for a tracker.

mod body;
mod example;
mod markdown;

use qa_flaky::Verdict;
use qa_tapj::TestKey;
use serde::Serialize;

use super::Survey;
use super::subject::Subject;
use crate::exit::{self, Exit, Failure, Outcome};
use crate::history::view::{self, Format};

/// GitHub takes 256 characters. This leaves room for the words and the backticks around the name.
const NAME_CHARACTERS: usize = 180;

/// Print an issue about one test, in Markdown
///
/// It has the rate, the history, an example failure, the diagnosis if there is one, and the commands to
/// reproduce it. Its marker stays the same for the life of the test, so a search finds the issue again.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa flaky issue 1 | gh issue create --title \"$(qa flaky issue 1 --title)\" --body-file -
  qa flaky issue 'adds up' --format json    The title, the body and the marker")]
pub(super) struct Issue {
    /// A rank, an id, FILE:LINE, or part of a name
    test: String,
    /// Print the title instead of the body
    #[arg(long)]
    title: bool,
}

#[derive(Serialize)]
struct Draft {
    title: String,
    body: String,
    marker: String,
}

impl Issue {
    pub(super) fn execute(self, survey: &Survey<'_>, format: Format) -> Outcome {
        let subject = survey.find(&self.test)?;
        let marker = marker(&subject.test.key);
        let draft = Draft { title: title(&subject), body: body::write(survey, &subject, &marker)?, marker };
        match format {
            Format::Csv => {
                return Err(Failure::usage("an issue is not a table; use --format markdown or json"));
            }
            Format::Json => view::print_json(&draft)?,
            Format::Text | Format::Markdown => exit::print(|output| {
                writeln!(output, "{}", if self.title { &draft.title } else { &draft.body })
            })?,
        }
        Ok(Exit::GREEN)
    }
}

fn title(subject: &Subject) -> String {
    let kind = match subject.ranked.map(|(_, finding)| finding.verdict) {
        Some(Verdict::Flaky) => "Flaky test",
        Some(Verdict::Broken | Verdict::BrokenFlake { .. }) => "Broken test",
        None => "Failed test",
    };
    let name = qa_report::one_line(&subject.test.title()).into_owned();
    let mut short: String = name.chars().take(NAME_CHARACTERS).collect();
    short.extend((short.len() < name.len()).then_some('…'));
    format!("{kind}: {}", markdown::code(&short))
}

/// Filed issues hold it, so it may never change. An imported key can be any text, and is then digested.
fn marker(key: &TestKey) -> String {
    let is_plain = key.as_str().len() <= 64 && key.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric());
    let key = if is_plain { key.clone() } else { TestKey::derive::<&str>("", &[], key.as_str(), 0) };
    format!("qa-flaky-{key}")
}
