//! What probes saw inside the test processes.

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {}
