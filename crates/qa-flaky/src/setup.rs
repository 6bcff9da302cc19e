//! One way to run a test in an experiment.

use qa_tapj::TestKey;
use serde::{Deserialize, Serialize};

/// The default is the test alone. Archives hold setups as JSON, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// The libraries that its process loads first.
    pub warmup: Vec<String>,
    /// The tests that run ahead of it in its process.
    pub before: Vec<TestKey>,
    /// The tests that run over and over on another worker meanwhile.
    pub beside: Vec<TestKey>,
    /// How many more times it runs within one trial, for the chance to meet those.
    pub repeats: u32,
    /// With none, each trial draws its own.
    pub seed: Option<u64>,
    pub conditions: Conditions,
    /// The suite is loaded anew, with the trial's seed.
    pub fresh_boot: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub stress: bool,
    pub clock: Option<String>,
    pub timezone: Option<String>,
    pub offline: bool,
}

impl Setup {
    pub fn under(conditions: Conditions) -> Self {
        Self { conditions, ..Self::default() }
    }

    pub fn with_seed(&self, seed: Option<u64>) -> Self {
        Self { seed, ..self.clone() }
    }

    /// How many tests and libraries keep it company.
    pub fn other_tests(&self) -> usize {
        self.warmup.len() + self.before.len() + self.beside.len()
    }
}

impl Conditions {
    pub const STRESS: Self = Self { stress: true, clock: None, timezone: None, offline: false };
    pub const OFFLINE: Self = Self { stress: false, clock: None, timezone: None, offline: true };

    pub fn are_none(&self) -> bool {
        *self == Self::default()
    }

    /// Only the time and the zone.
    pub fn moment(&self) -> Self {
        Self { stress: false, offline: false, ..self.clone() }
    }
}
