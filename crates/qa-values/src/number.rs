//! Numbers in fixed point, so that the neighbour of 0.3 is exactly 0.29.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// The number of decimal places. It is two more than a literal may have: one for its neighbours, and one for
/// what lies between those.
const PLACES: u32 = 14;
const MAX_WRITTEN_PLACES: usize = 12;
const ONE: i128 = 10_i128.pow(PLACES);
const LARGEST: u128 = 10_u128.pow(23);

/// A number in fixed point. As in Ruby, 1 and 1.0 are equal, and only look different.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    units: i128,
    is_float: bool,
}

impl Number {
    pub(crate) const ZERO: Self = Self { units: 0, is_float: false };
    pub(crate) const HALF: Self = Self { units: ONE / 2, is_float: true };
    pub(crate) const ONE: Self = Self { units: ONE, is_float: false };
    /// A number below any that can be written. `GREATEST` is likewise above them all.
    pub(crate) const LEAST: Self = Self { units: i128::MIN, is_float: true };
    pub(crate) const GREATEST: Self = Self { units: i128::MAX, is_float: true };

    pub(crate) fn integer(value: i128) -> Option<Self> {
        (value.unsigned_abs() < LARGEST).then(|| Self { units: value * ONE, is_float: false })
    }

    pub(crate) fn float(value: f64) -> Option<Self> {
        let digits = value.to_string();
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let is_in_reach = value.abs() < LARGEST as f64 && fraction.len() <= MAX_WRITTEN_PLACES;
        if !is_in_reach {
            return None;
        }
        let units = format!("{whole}{fraction:0<width$}", width = PLACES as usize);
        Some(Self { units: units.parse().ok()?, is_float: true })
    }

    pub(crate) fn as_integer(self) -> Option<i128> {
        (!self.is_float).then_some(self.units / ONE)
    }

    pub(crate) fn as_float(self) -> f64 {
        self.to_string().parse().expect("digits")
    }

    /// The exact midpoint, which may be off any grid.
    pub(crate) fn halfway_to(self, other: Self) -> Self {
        Self { units: self.units.midpoint(other.units), is_float: true }
    }

    fn fraction(self) -> String {
        let digits = format!("{:0width$}", (self.units % ONE).abs(), width = PLACES as usize);
        digits.trim_end_matches('0').to_owned()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.units < 0 { "-" } else { "" }, (self.units / ONE).abs())?;
        if self.is_float { write!(formatter, ".{:0<1}", self.fraction()) } else { Ok(()) }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.units == other.units
    }
}

impl Eq for Number {}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.units.cmp(&other.units)
    }
}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.units.hash(state);
    }
}

/// The numbers that may be suggested for one input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    step: i128,
}

impl Grid {
    /// The grid for the `written` numbers: the integers, if the code has only those. Otherwise it is one
    /// place finer than the finest float, so that there is a value between any two that the code names.
    pub(crate) fn fitting(written: impl Iterator<Item = Number>) -> Self {
        let places =
            written.filter(|number| number.is_float).map(|number| number.fraction().len().max(1) + 1);
        Self { step: 10_i128.pow(PLACES - places.max().unwrap_or(0) as u32) }
    }

    pub(crate) fn is_integers(self) -> bool {
        self.step == ONE
    }

    pub(crate) fn shift(self, number: Number, steps: i128) -> Number {
        Number { units: number.units + steps * self.step, is_float: !self.is_integers() }
    }

    pub(crate) fn middle(self, low: Number, high: Number) -> Number {
        self.shift(low, (high.units - low.units) / self.step / 2)
    }
}
