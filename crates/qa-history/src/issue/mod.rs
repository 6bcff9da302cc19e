//! All that is known of one test, as an issue for a tracker.

mod body;
mod example;

use qa_command::Failure;
use qa_flaky::Classification;
use qa_report::markdown;
use qa_tapj::TestKey;
use serde::Serialize;

use crate::analysis::FlakyAnalysis;
use crate::failed_test::FailedTest;

/// GitHub takes 256 characters. This leaves room for the words and the backticks around the name.
const NAME_CHARACTERS: usize = 180;

/// An issue in Markdown. Its `marker` stays the same for the life of the test.
#[derive(Serialize)]
pub struct IssueDraft {
    pub title: String,
    pub body: String,
    pub(crate) marker: String,
}

impl IssueDraft {
    pub fn new(analysis: &FlakyAnalysis, subject: &FailedTest) -> Result<Self, Failure> {
        let marker = marker(&subject.test.key);
        Ok(Self { title: title(subject), body: body::write(analysis, subject, &marker)?, marker })
    }
}

fn title(subject: &FailedTest) -> String {
    let kind = match subject.ranked.map(|(_, finding)| finding.verdict) {
        Some(Classification::Flaky) => "Flaky test",
        Some(Classification::Broken | Classification::BrokenFlake { .. }) => "Broken test",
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
