//! Intervals of the number line, with open, closed or no ends.

use std::iter;
use std::ops::{Bound, RangeBounds};

use itertools::Itertools;

use crate::number::{Grid, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub(crate) low: Bound<Number>,
    pub(crate) high: Bound<Number>,
}

/// A point at which the number line is divided: just before a number, or just after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cut {
    at: Number,
    is_after: bool,
}

impl Interval {
    pub(crate) const ALL: Self = Self { low: Bound::Unbounded, high: Bound::Unbounded };

    pub(crate) fn closed(low: Number, high: Number) -> Self {
        Self { low: Bound::Included(low), high: Bound::Included(high) }
    }

    /// The numbers `n` for which `n OPERATOR limit` holds.
    pub(crate) fn compared(operator: &str, limit: Number) -> Option<Self> {
        Some(match operator {
            "<" => Self { high: Bound::Excluded(limit), ..Self::ALL },
            "<=" => Self { high: Bound::Included(limit), ..Self::ALL },
            ">" => Self { low: Bound::Excluded(limit), ..Self::ALL },
            ">=" => Self { low: Bound::Included(limit), ..Self::ALL },
            _ => return None,
        })
    }

    /// Divides the number line at every end of `intervals`. The parts are in order, without those that miss
    /// the grid.
    pub(crate) fn partition(intervals: impl Iterator<Item = Self>, grid: Grid) -> Vec<Self> {
        let cuts = intervals.flat_map(Self::cuts).sorted().dedup().collect_vec();
        let bound = |at, is_inside| if is_inside { Bound::Included(at) } else { Bound::Excluded(at) };
        let lows = iter::once(Bound::Unbounded).chain(cuts.iter().map(|cut| bound(cut.at, !cut.is_after)));
        let highs = cuts.iter().map(|cut| bound(cut.at, cut.is_after)).chain([Bound::Unbounded]);
        let parts = lows.zip(highs).map(|(low, high)| Self { low, high });
        parts.filter(|part| part.ends(grid).is_none_or(|(first, last)| first <= last)).collect()
    }

    /// Whether `intervals` set what lies between 0 and 1 apart from both, as the limits of a ratio do.
    pub(crate) fn isolate_ratios(intervals: impl Iterator<Item = Self>) -> bool {
        let cuts: Vec<_> = intervals.flat_map(Self::cuts).collect();
        let ends = [Cut { at: Number::ZERO, is_after: true }, Cut { at: Number::ONE, is_after: false }];
        ends.iter().all(|end| cuts.contains(end))
    }

    /// The interval without the numbers at either end that are `unwanted`.
    pub(crate) fn trimmed(mut self, grid: Grid, unwanted: impl Fn(&Number) -> bool) -> Self {
        while let Some(first) = self.first(grid).filter(&unwanted) {
            self.low = Bound::Excluded(first);
        }
        while let Some(last) = self.last(grid).filter(&unwanted) {
            self.high = Bound::Excluded(last);
        }
        self
    }

    fn cuts(self) -> impl Iterator<Item = Cut> {
        let low = limit(self.low).map(|at| Cut { at, is_after: self.low == Bound::Excluded(at) });
        low.into_iter()
            .chain(limit(self.high).map(|at| Cut { at, is_after: self.high == Bound::Included(at) }))
    }

    pub(crate) fn contains(self, number: Number) -> bool {
        (self.low, self.high).contains(&number)
    }

    /// The interval's ends as they are written, whether open or closed.
    pub(crate) fn limits(self) -> impl Iterator<Item = Number> {
        limit(self.low).into_iter().chain(limit(self.high))
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.limits().count() == 2
    }

    pub(crate) fn first(self, grid: Grid) -> Option<Number> {
        limit(self.low).map(|low| grid.shift(low, matches!(self.low, Bound::Excluded(_)).into()))
    }

    pub(crate) fn last(self, grid: Grid) -> Option<Number> {
        limit(self.high).map(|high| grid.shift(high, -i128::from(matches!(self.high, Bound::Excluded(_)))))
    }

    fn ends(self, grid: Grid) -> Option<(Number, Number)> {
        self.first(grid).zip(self.last(grid))
    }

    pub(crate) fn middle(self, grid: Grid) -> Option<Number> {
        self.ends(grid).map(|(first, last)| grid.middle(first, last)).filter(|middle| self.contains(*middle))
    }

    pub(crate) fn is_single(self, grid: Grid) -> bool {
        self.ends(grid).is_some_and(|(first, last)| first == last)
    }

    /// The interval in words. For integers it names the nearest members, and for floats the limits
    /// themselves.
    pub(crate) fn label(self, grid: Grid) -> String {
        let closed = |end: Option<Number>| end.map_or(Bound::Unbounded, Bound::Included);
        let bounds = if grid.is_integers() {
            (closed(self.first(grid)), closed(self.last(grid)))
        } else {
            (self.low, self.high)
        };
        match bounds {
            (Bound::Unbounded, Bound::Unbounded) => "any number".to_owned(),
            (Bound::Unbounded, Bound::Included(high)) => format!("{high} or less"),
            (Bound::Unbounded, Bound::Excluded(high)) => format!("under {high}"),
            (Bound::Included(low), Bound::Unbounded) => format!("{low} or more"),
            (Bound::Excluded(low), Bound::Unbounded) => format!("over {low}"),
            (Bound::Included(low), Bound::Included(high)) if low == high => low.to_string(),
            (Bound::Included(low), Bound::Included(high)) => format!("{low} to {high}"),
            (Bound::Included(low), Bound::Excluded(high)) => format!("{low} to under {high}"),
            (Bound::Excluded(low), Bound::Included(high)) => format!("over {low} to {high}"),
            (Bound::Excluded(low), Bound::Excluded(high)) => format!("over {low} to under {high}"),
        }
    }
}

fn limit(bound: Bound<Number>) -> Option<Number> {
    match bound {
        Bound::Included(number) | Bound::Excluded(number) => Some(number),
        Bound::Unbounded => None,
    }
}
