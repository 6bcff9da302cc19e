//! Finds gaps, which are values that no branch takes, and overlaps, which are values that two branches claim.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::condition::{Branch, BranchExit, Decision, Parameter};
use crate::input::Members;
use crate::interval::Interval;
use crate::{Excerpt, Input, Number, Value};

const MAX_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingKind {
    Gap,
    Overlap,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub input: String,
    /// The values in words, such as `10`, or `591 to 599`.
    pub label: String,
    /// An example of the values.
    pub value: Value,
    /// The branches on either side of a gap, or the two that claim the values.
    pub branches: [Excerpt; 2],
}

/// A set of values that no condition tells apart.
struct Piece {
    sample: Value,
    interval: Option<Interval>,
    is_bounded: bool,
}

/// Checks decisions for gaps and overlaps in one input.
pub(crate) struct BranchChecker<'a> {
    input: &'a Input,
    parameter: Parameter,
    /// The numeric pieces, in order.
    numbers: Vec<Piece>,
    others: Vec<Piece>,
}

impl<'a> BranchChecker<'a> {
    pub(crate) fn of(input: &'a Input, parameter: Parameter) -> Self {
        let points =
            input.named.iter().filter_map(Value::number).map(|number| Interval::closed(number, number));
        let intervals = Interval::partition(input.ranges.iter().copied().chain(points), input.grid);
        let numbers = intervals.into_iter().filter(|interval| *interval != Interval::ALL).map(|interval| {
            let sample = interval.first(input.grid).or(interval.last(input.grid)).unwrap_or(Number::ZERO);
            Piece {
                sample: Value::Number(sample),
                interval: Some(interval),
                is_bounded: interval.is_bounded(),
            }
        });
        let others =
            input.classes.iter().filter(|class| class.example.number().is_none()).map(|class| Piece {
                sample: class.example.clone(),
                interval: None,
                is_bounded: class.members == Members::Example,
            });
        Self { input, parameter, numbers: numbers.collect(), others: others.collect() }
    }

    pub(crate) fn findings(&self, decision: &Decision) -> Vec<Finding> {
        let branches: Vec<_> =
            decision.branches.iter().filter(|branch| branch.condition.involves(self.parameter)).collect();
        if branches.len() < 2 {
            return Vec::new();
        }
        let arrives = |piece: &&Piece| {
            decision.given.iter().all(|given| given.holds(self.parameter, &piece.sample) != Some(false))
        };
        let [numbers, others]: [Vec<_>; 2] =
            [&self.numbers, &self.others].map(|pieces| pieces.iter().filter(arrives).collect());
        let gaps = if self.may_have_gaps(decision) { self.gaps(&branches, &numbers) } else { Vec::new() };
        gaps.into_iter()
            .chain(self.overlaps(&branches, &numbers))
            .chain(self.overlaps(&branches, &others))
            .collect()
    }

    /// Whether `decision` can have gaps. It cannot if something takes all the remaining values, nor if a
    /// condition that was not read may have kept the values of a gap away.
    fn may_have_gaps(&self, decision: &Decision) -> bool {
        let is_involved = |branch: &&Branch| branch.condition.involves(self.parameter);
        let ends_with_other_matters = decision.branches.last().is_some_and(|last| !is_involved(&last))
            && decision.branches.iter().rfind(is_involved).is_some_and(|branch| branch.is_exclusive);
        !(self.input.ranges.is_empty()
            || decision.has_else
            || ends_with_other_matters
            || decision.branches.iter().any(|branch| self.takes_all(branch))
            || decision.given.iter().any(|given| given.is_unread_on(self.parameter)))
    }

    /// Whether `branch` takes every number, as `in _` does.
    fn takes_all(&self, branch: &Branch) -> bool {
        self.numbers.iter().all(|piece| self.takes(branch, piece) == Some(true))
    }

    fn takes(&self, branch: &Branch, piece: &Piece) -> Option<bool> {
        branch.condition.holds(self.parameter, &piece.sample)
    }

    /// Finds the gaps that lie between two branches. Checks that raise leave the valid values between them,
    /// and lone `if`s often leave a band, so between those only a single value looks like a mistake.
    fn gaps(&self, branches: &[&Branch], pieces: &[&Piece]) -> Vec<Finding> {
        let taker = |piece: &Piece| {
            branches
                .iter()
                .copied()
                .find(|branch| branch.condition.may_hold_for(self.parameter, &piece.sample))
        };
        let taken = pieces.iter().enumerate().filter_map(|(index, piece)| Some((index, taker(piece)?)));
        let gap = |[(low, below), (high, above)]: [(usize, &Branch); 2]| {
            let hole = Some(&pieces[low + 1..high]).filter(|hole| !hole.is_empty())?;
            let are_alternatives = below.is_exclusive && above.is_exclusive;
            let looks_unmeant = match [below, above].map(|side| side.ending == BranchExit::Raises) {
                [false, false] => are_alternatives || self.is_single(hole),
                [true, true] => false,
                _ => are_alternatives && self.is_single(hole),
            };
            // A value that is named is a special case, and no edge of a band.
            let has_edges = match [low, high].map(|side| self.input.named.contains(&pieces[side].sample)) {
                [false, false] => true,
                [true, true] => false,
                _ => self.is_single(hole),
            };
            let is_mistake = looks_unmeant && has_edges && !std::ptr::eq(below, above);
            is_mistake.then(|| self.finding(FindingKind::Gap, hole, [below, above]))
        };
        taken.array_windows().filter_map(gap).collect()
    }

    /// Finds the overlaps that look like mistakes: two branches share only a part, or nothing is left for the
    /// later one. A later branch may well take in all of an earlier one (`< 10`, then `< 20`), or share an
    /// endless tail with it.
    fn overlaps(&self, branches: &[&Branch], pieces: &[&Piece]) -> Vec<Finding> {
        let (mut winners, mut won) = (vec![None; pieces.len()], vec![0; branches.len()]);
        let mut findings = Vec::new();
        for (index, &later) in branches.iter().enumerate() {
            let mut lost: BTreeMap<usize, Vec<&Piece>> = BTreeMap::new();
            for (piece, winner) in
                pieces.iter().zip(&mut winners).filter(|(piece, _)| self.takes(later, piece) == Some(true))
            {
                match *winner {
                    Some(earlier) => lost.entry(earlier).or_default().push(piece),
                    None => (*winner, won[index]) = (Some(index), won[index] + 1),
                }
            }
            for (earlier, shared) in lost {
                let is_partial = shared.len() < won[earlier]
                    && shared.iter().all(|piece| piece.is_bounded)
                    && !shared.iter().all(|piece| self.is_exception(piece, branches[earlier], later));
                let is_mistake = if branches[earlier].is_exclusive {
                    is_partial || won[index] == 0
                } else {
                    is_partial && won[index] > 0 && self.is_single(&shared)
                };
                if is_mistake {
                    findings.push(self.finding(FindingKind::Overlap, &shared, [branches[earlier], later]));
                }
            }
        }
        findings
    }

    /// Whether the piece is a special value that only `earlier` names. Special values are often dealt with
    /// first, and a broader branch then need not leave them out.
    fn is_exception(&self, Piece { sample, .. }: &Piece, earlier: &Branch, later: &Branch) -> bool {
        earlier.condition.lists(self.parameter, sample)
            && !later.condition.lists(self.parameter, sample)
            && !later.condition.has_limit(self.parameter, sample)
    }

    fn is_single(&self, pieces: &[&Piece]) -> bool {
        matches!(pieces, [Piece { interval: Some(interval), .. }] if interval.is_single(self.input.grid))
    }

    fn finding(&self, kind: FindingKind, pieces: &[&Piece], branches: [&Branch; 2]) -> Finding {
        let grid = self.input.grid;
        let touch = |left: &&Piece, right: &&Piece| {
            let next = left.interval.and_then(|interval| interval.last(grid)).map(|last| grid.shift(last, 1));
            next.is_some() && next == right.sample.number()
        };
        let mut labels =
            pieces.chunk_by(touch).map(|run| match (run[0].interval, run[run.len() - 1].interval) {
                (Some(first), Some(last)) => Interval { low: first.low, high: last.high }.label(grid),
                _ => run[0].sample.to_string(),
            });
        let mut label = labels.by_ref().take(MAX_NAMED).join(", ");
        label.extend(labels.next().map(|_| ", …"));
        let (input, value) = (self.input.name.clone(), pieces[0].sample.clone());
        Finding { kind, input, label, value, branches: branches.map(|branch| branch.quote.clone()) }
    }
}
