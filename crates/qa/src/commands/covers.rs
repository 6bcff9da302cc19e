//! `qa covers`: the tests that run a line.

use std::path::Path;

use qa_command::{Exit, Failure, Outcome, tell, within_project, working_folder};
use qa_coverage::{CoveringTests, read_source};
use qa_history::{ArchiveLocation, open_archive};
use qa_report::{DIM, PLAIN, Page, count};
use serde_json::json;

use crate::output::{Print, TextOrJson, print_json};

/// List the tests that run a line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  qa rspec --coverage         First make a map of which tests run which lines
  qa covers lib/cart.rb:12    List the tests that run this line
  qa covers lib/cart.rb       List those that run any of the file")]
pub(crate) struct Covers {
    /// A line of a file as it reads now, or a whole file
    #[arg(value_name = "FILE:LINE")]
    place: String,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: TextOrJson,
}

impl Covers {
    pub(crate) fn execute(self, location: &ArchiveLocation) -> Outcome {
        let project = working_folder()?;
        let (file, line) = split(self.place.trim())?;
        let path = within_project(Path::new(file), &project);
        let source = read_source(&project, &path).ok_or_else(|| {
            Failure::usage(format!("cannot read {file}. Name a file and a line, as in lib/cart.rb:12."))
        })?;
        let lines = source.lines().count();
        if line.is_some_and(|line| line as usize > lines) {
            return Err(Failure::usage(format!("{path} has only {}", count(lines, "line"))));
        }
        let atlas = open_archive(&location.folder)?.coverage(None)?;
        if atlas.is_empty() {
            let place = location.folder.display();
            return Err(Failure::usage(format!(
                "there is no coverage map in {place} yet. Run the tests with --coverage."
            )));
        }
        let covering = atlas.covering(&path, &source, line);
        let place = qa_report::location(Some(&path), line).unwrap_or_default();
        if self.format == TextOrJson::Json {
            let tests = covering.tests.iter().map(|test| {
                json!({"id": test.id, "key": test.key, "name": test.name, "file": test.file, "line": test.line})
            });
            let (outside, edited) = (covering.outside_tests, covering.is_edited);
            let tests: Vec<_> = tests.collect();
            print_json(
                &json!({"file": path, "line": line, "tests": tests, "outside_tests": outside, "edited": edited}),
            )?;
            return Ok(Exit::GREEN);
        }
        let mut page = Page::new();
        for test in &covering.tests {
            let name = if test.id.as_str().ends_with(test.name.rsplit(' ').next().unwrap_or_default()) {
                ""
            } else {
                &test.name
            };
            page.long_line([(PLAIN, test.id.to_string()), (DIM, format!("  {name}"))]);
        }
        page.print()?;
        remarks(&covering, &place).for_each(tell);
        Ok(Exit::GREEN)
    }
}

/// Splits `FILE:LINE` into its parts. A column after the line, which editors add, is ignored.
fn split(place: &str) -> Result<(&str, Option<u32>), Failure> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let without_number = |text| str::rsplit_once(text, ':').filter(|(_, number)| is_number(number));
    let Some((file, line)) = without_number(place) else { return Ok((place, None)) };
    let (file, line) = without_number(file).unwrap_or((file, line));
    let number = line.parse().ok().filter(|line| *line > 0);
    Ok((
        file,
        Some(
            number.ok_or_else(|| {
                Failure::usage(format!("{file} has no line {line}; lines are counted from 1"))
            })?,
        ),
    ))
}

fn remarks(covering: &CoveringTests<'_>, place: &str) -> impl Iterator<Item = String> {
    let verdict = match covering.tests.len() {
        _ if !covering.is_mapped => {
            format!("no test runs {place}: the file was not loaded when the coverage map was made")
        }
        _ if covering.is_blank_or_comment => format!("no test runs {place}: it is blank or a comment"),
        0 if covering.outside_tests => {
            format!("{place} runs only outside tests, at load time or in a suite hook")
        }
        0 => format!("no test runs {place}"),
        1 => format!("1 test runs {place}"),
        many => format!("{many} tests run {place}"),
    };
    let also = covering.outside_tests && !covering.tests.is_empty();
    let notes = [
        (also, "it also runs outside tests, at load time or in a suite hook"),
        (
            covering.is_edited,
            "the line has changed since the coverage map was made, so this goes by its place",
        ),
    ];
    [verdict]
        .into_iter()
        .chain(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()))
}
