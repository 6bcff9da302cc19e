//! The part that this process plays in a run: the whole run, one node of a build, or the build's collector.

use qa_redis::Address;

#[derive(Clone, Copy)]
pub(crate) enum RunRole<'a> {
    Whole,
    Node(&'a Address),
    Collector(&'a Address),
}

impl<'a> RunRole<'a> {
    pub(super) fn passwords(self) -> impl Iterator<Item = &'a str> {
        let address = match self {
            Self::Whole => None,
            Self::Node(address) | Self::Collector(address) => Some(address),
        };
        address.into_iter().flat_map(Address::passwords)
    }
}
