//! What `qa flaky diagnose` concluded about a test. Archives hold it as JSON, so fields are only ever added.

use std::fmt;

use jiff::Timestamp;
use qa_tapj::Fingerprint;
use serde::{Deserialize, Serialize};

use crate::setup::Setup;
use crate::statistics::Rate;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    pub cause: Cause,
    /// The finding, in a sentence or two.
    pub summary: String,
    /// The ids of the tests to blame, and the names of any libraries.
    pub culprits: Vec<String>,
    /// The evidence, in the order in which it was gathered.
    pub evidence: Vec<Evidence>,
    /// The shortest shell command that shows the failure.
    pub command: Option<String>,
    /// What usually mends a failure with this cause.
    pub cure: String,
    /// The failure that was explained.
    pub fingerprint: Fingerprint,
    pub when: Timestamp,
    /// How to make the test fail, for `repro` and `verify`.
    pub recipe: Option<Recipe>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Order,
    Neighbour,
    Seed,
    Clock,
    Load,
    Network,
    Random,
    Broken,
    Inconclusive,
    #[default]
    NotReproduced,
}

/// One thing that was tried, and how often the test then failed in the way that was being explained.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// A description of the setup, such as `alone` or `after spec/a_spec.rb[1:2]`.
    pub experiment: String,
    pub failures: u32,
    pub runs: u32,
    /// The row's side in the deciding comparison, if it is part of that.
    pub side: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Cause,
    Control,
}

/// A setup, and how often the test failed in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub setup: Setup,
    #[serde(flatten)]
    pub rate: Rate,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Order => "order",
            Self::Neighbour => "neighbour",
            Self::Seed => "seed",
            Self::Clock => "clock",
            Self::Load => "load",
            Self::Network => "network",
            Self::Random => "random",
            Self::Broken => "broken",
            Self::Inconclusive => "inconclusive",
            Self::NotReproduced => "not-reproduced",
        })
    }
}
