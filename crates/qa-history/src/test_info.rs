//! A test's names, as reports show them.

use qa_archive::TestRecord;
use qa_tapj::{Kind, TestId, TestKey};
use serde::Serialize;

/// The fields by which every JSON report names a test.
#[derive(Clone, Serialize)]
pub struct TestInfo {
    pub id: TestId,
    pub key: TestKey,
    pub kind: Kind,
    pub name: String,
    pub groups: Vec<String>,
    pub label: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl From<TestRecord> for TestInfo {
    fn from(TestRecord { key, id, kind, name, groups, label, file, line }: TestRecord) -> Self {
        Self { id, key, kind, name, groups, label, file, line }
    }
}

impl TestInfo {
    /// The word that names the test to `qa flaky`, quoted for a shell. It is the id, unless that looks like a flag.
    pub fn argument(&self) -> String {
        qa_command::quote(if self.id.as_str().starts_with('-') {
            self.key.as_str()
        } else {
            self.id.as_str()
        })
    }

    pub fn title(&self) -> String {
        qa_report::title_of(self.kind, &self.name, self.id.as_str(), self.file.as_deref())
    }

    pub fn location(&self) -> Option<String> {
        qa_report::location(self.file.as_deref(), self.line)
    }

    /// Returns whether `wanted` is the whole id, key, name, label or location of the test.
    pub(crate) fn is_called(&self, wanted: &str) -> bool {
        let location = self.location().unwrap_or_default();
        [self.id.as_str().trim_start_matches("./"), self.key.as_str(), &self.name, &self.label, &location]
            .contains(&wanted)
    }
}
