//! Refuses `--sandbox network` on systems that have no network namespaces.

use crate::error::Error;
use crate::protocol::ConditionOptions;

pub(super) enum Sandbox {}

impl Sandbox {
    pub(super) fn check() -> Result<Self, Error> {
        Err(Error::Installation("--sandbox network needs Linux. Try it in a container.".to_owned()))
    }

    pub(super) fn apply(&self, _ruby: &mut std::process::Command) {
        match *self {}
    }

    pub(super) fn add_boot_options(&self, _options: &mut ConditionOptions) {
        match *self {}
    }
}
