//! Numbers of tests, which soon outgrow any integer.

use std::fmt;
use std::iter::{Product, Sum};

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug)]
pub struct Count {
    exact: Option<u128>,
    log10: f64,
}

impl Count {
    pub fn is_over(self, limit: usize) -> bool {
        self.exact.is_none_or(|exact| exact > limit as u128)
    }
}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self { exact: Some(count as u128), log10: (count as f64).log10() }
    }
}

impl Product for Count {
    fn product<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(1.into(), |all, one| Self {
            exact: all.exact.zip(one.exact).and_then(|(all, one)| all.checked_mul(one)),
            log10: all.log10 + one.log10,
        })
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let add = |all: Self, one: Self| Self {
            exact: all.exact.zip(one.exact).and_then(|(all, one)| all.checked_add(one)),
            log10: all.log10.max(one.log10) + (1.0 + 10_f64.powf(-(all.log10 - one.log10).abs())).log10(),
        };
        counts.reduce(add).unwrap_or(0.into())
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.exact {
            Some(exact) => exact.fmt(formatter),
            None => write!(formatter, "about {:.1}e{}", 10_f64.powf(self.log10.fract()), self.log10.trunc()),
        }
    }
}

/// A count serializes as a number while it is exact, and as words beyond that.
impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.exact {
            Some(exact) => serializer.serialize_u128(exact),
            None => serializer.collect_str(self),
        }
    }
}
