//! A run as the command line asks for it.

use qa_suite::Framework;

use super::flags::{RSpecFlags, RunFlags};

/// The framework to run, with its flags.
pub(crate) struct RunRequest {
    pub(crate) framework: Framework,
    pub(crate) flags: RunFlags,
    pub(crate) rspec: RSpecFlags,
}

impl RunRequest {
    /// Turns on `--changed` if `--since` was typed without `--vet`, where it can mean nothing else. A
    /// `since` in the settings implies nothing.
    pub(crate) fn imply_changed(&mut self, typed: Option<&Self>) {
        let is_typed = typed.is_some_and(|typed| typed.flags.flakiness.since().is_some());
        self.flags.affected.changed |= is_typed && !self.flags.flakiness.vets();
    }
}
