//! A run as the command line asks for it.

use qa_runner::Framework;

use super::flags::{RSpecFlags, RunFlags};

/// The framework to run, with its flags.
pub(crate) struct RunRequest {
    pub(crate) framework: Framework,
    pub(crate) flags: RunFlags,
    pub(crate) rspec: RSpecFlags,
}

impl RunRequest {
    /// With no `--vet`, a `--since` that was typed can only mean `--changed`. One that is a setting need not.
    pub(crate) fn imply_changed(&mut self, typed: Option<&Self>) {
        let is_typed = typed.is_some_and(|typed| typed.flags.flakiness.since().is_some());
        self.flags.affected.changed |= is_typed && !self.flags.flakiness.vets();
    }
}
