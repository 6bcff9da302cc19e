//! A finished run of tests. Its TAP-J is read as plain JSON, so that qa's own reader vouches for nothing.

use std::fs;
use std::ops::Deref;
use std::path::Path;

use serde_json::Value;

use super::Output;

const STATUSES: [&str; 5] = ["pass", "fail", "error", "omit", "todo"];

pub(crate) struct Run {
    pub(crate) output: Output,
    pub(crate) documents: Vec<Value>,
    pub(crate) tests: Vec<Test>,
}

/// A `test` document. Index it for the fields that have no method: `test["extra"]["worker"]`.
#[derive(Debug)]
pub(crate) struct Test(pub(crate) Value);

impl Run {
    /// Checks what holds for every stream.
    #[track_caller]
    pub(super) fn read(output: Output, tapj: &Path) -> Self {
        let text = fs::read_to_string(tapj).unwrap_or_else(|error| panic!("no TAP-J ({error}): {output}"));
        let documents: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(!documents.is_empty(), "the TAP-J is empty: {output}");
        let tests =
            documents.iter().filter(|document| document["type"] == "test").cloned().map(Test).collect();
        let run = Self { output, documents, tests };
        assert_eq!([&run.suite()["type"], &run.end()["type"]], ["suite", "final"], "{}", run.output);
        assert_eq!(run.end()["counts"]["total"], run.tests.len(), "{}", run.output);
        for status in STATUSES {
            assert_eq!(run.end()["counts"][status], run.count(status), "{}", run.output);
        }
        run
    }

    pub(crate) fn suite(&self) -> &Value {
        &self.documents[0]
    }

    /// The `final` document.
    pub(crate) fn end(&self) -> &Value {
        self.documents.last().unwrap()
    }

    pub(crate) fn count(&self, status: &str) -> usize {
        self.tests.iter().filter(|test| test.status() == status).count()
    }

    /// Such as `3 pass, 1 error`, in the order pass, fail, error, omit, todo.
    pub(crate) fn counts(&self) -> String {
        let seen = STATUSES.into_iter().filter(|status| self.count(status) > 0);
        seen.map(|status| format!("{} {status}", self.count(status))).collect::<Vec<_>>().join(", ")
    }

    /// Checks the exit status and the `counts`.
    #[track_caller]
    pub(crate) fn expect(&self, status: i32, counts: &str) -> &Self {
        assert_eq!((self.status, self.counts().as_str()), (status, counts), "{}", self.output);
        self
    }

    /// The one test with this label or id.
    #[track_caller]
    pub(crate) fn test(&self, name: &str) -> &Test {
        let found: Vec<_> =
            self.tests.iter().filter(|test| test.label() == name || test.id() == name).collect();
        assert_eq!(found.len(), 1, "tests named {name:?} among {:?}: {}", self.labels(), self.output);
        found[0]
    }

    /// Sorted, since workers finish in any order.
    pub(crate) fn labels(&self) -> Vec<&str> {
        let mut labels: Vec<_> = self.tests.iter().map(Test::label).collect();
        labels.sort_unstable();
        labels
    }

    /// The texts of the notes of one kind: `info`, `warning`, `stdout` or `stderr`.
    pub(crate) fn notes(&self, kind: &str) -> Vec<&str> {
        let notes =
            self.documents.iter().filter(|note| note["type"] == "note" && note["extra"]["kind"] == kind);
        notes.filter_map(|note| note["text"].as_str()).collect()
    }
}

impl Deref for Run {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.output
    }
}

impl Test {
    /// The text at a JSON pointer, such as `/exception/class`, or nothing.
    pub(crate) fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn status(&self) -> &str {
        self.text("/status")
    }

    pub(crate) fn label(&self) -> &str {
        self.text("/label")
    }

    pub(crate) fn id(&self) -> &str {
        self.text("/extra/id")
    }

    pub(crate) fn key(&self) -> &str {
        self.text("/extra/key")
    }

    pub(crate) fn class(&self) -> &str {
        self.text("/exception/class")
    }

    pub(crate) fn message(&self) -> &str {
        self.text("/exception/message")
    }

    /// Its stdout, then its stderr.
    pub(crate) fn output(&self) -> String {
        format!("{}{}", self.text("/stdout"), self.text("/stderr"))
    }
}

impl Deref for Test {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
