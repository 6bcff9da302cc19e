//! How the outputs differ when a run is spread over a queue.

use qa_redis::{Address, BuildId};
use qa_runner::Membership;

use super::Outputs;
use crate::run::Flags;

#[derive(Clone, Copy)]
pub(in crate::run) enum Role<'a> {
    Whole,
    Node(&'a Address),
    Collector(&'a Address),
}

impl<'a> Role<'a> {
    pub(super) fn passwords(self) -> impl Iterator<Item = &'a str> {
        let address = match self {
            Self::Whole => None,
            Self::Node(address) | Self::Collector(address) => Some(address),
        };
        address.into_iter().flat_map(Address::passwords)
    }
}

impl Outputs {
    /// What these outputs would add to a run, for the build to have instead.
    pub(in crate::run) fn membership(&self, address: Address, build: BuildId, flags: &Flags) -> Membership {
        let secrets = self.secrets.clone();
        Membership {
            address,
            build,
            lease: flags.queue.lease,
            label: self.label.clone(),
            coderef: flags.suite_coderef.clone().filter(|coderef| !coderef.trim().is_empty()),
            settings: self.settings.clone(),
            outputs: self
                .saved
                .iter()
                .map(|(path, _)| path.clone())
                .chain(flags.coverage.save_lcov.clone())
                .collect(),
            scrub: Box::new(move |event| secrets.iter().for_each(|secrets| secrets.scrub(event))),
        }
    }
}
