//! `qa values`, reference results and `qa accept`.

mod accept;
mod check;
mod references;
mod suggestions;

use crate::support::{Output, repository};

/// A page's worked example is what the command prints.
#[track_caller]
fn assert_shown_in(page: &str, output: &Output) {
    let text = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    assert!(!output.stdout.is_empty() && text.contains(&output.stdout), "docs/{page} does not show {output}");
}
