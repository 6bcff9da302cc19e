//! `--sandbox network` on systems that have no network namespaces.

use crate::Error;
use crate::protocol::Command;

pub(super) enum Sandbox {}

impl Sandbox {
    pub(super) fn try_out() -> Result<Self, Error> {
        Err(Error::Installation("--sandbox network needs Linux. Try it in a container.".to_owned()))
    }

    pub(super) fn impose(&self, _ruby: &mut std::process::Command) {
        match *self {}
    }

    pub(super) fn brief(&self, _boot: Command) -> Command {
        match *self {}
    }
}
