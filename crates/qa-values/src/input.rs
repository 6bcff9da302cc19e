//! Divides a parameter's values into the classes that its method tells apart, and picks values from each.

use std::collections::BTreeSet;
use std::iter;

use indexmap::IndexSet;
use itertools::Itertools;

use crate::condition::Check;
use crate::interval::Interval;
use crate::number::Grid;
use crate::reader::DeclaredParameter;
use crate::{Number, Value};

const MAX_EXCEPTIONS_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// One value of each class.
    Classes,
    /// One value of each class, and each range's ends and middle too.
    Boundaries,
}

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub classes: Vec<Class>,
    /// The values that the parameter is compared with one by one. Each is a class by itself.
    pub(crate) named: IndexSet<Value>,
    pub(crate) ranges: IndexSet<Interval>,
    /// The ends of the ranges, as the code has them.
    pub(crate) limits: BTreeSet<Number>,
    pub(crate) grid: Grid,
}

/// An equivalence class: values of one input that the method treats alike.
#[derive(Debug)]
pub struct Class {
    /// The class in words, such as `18 to 64`.
    pub label: String,
    pub(crate) members: Members,
    pub(crate) example: Value,
    /// The first and last numbers of the class.
    pub(crate) ends: BTreeSet<Number>,
    middles: BTreeSet<Number>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Members {
    Example,
    /// The numbers that are not named, within one interval, or within the two that lie beyond every range.
    Numbers(Vec<Interval>),
    Falsy,
    Rest,
}

impl Class {
    fn new(label: impl ToString, members: Members, example: Value) -> Self {
        Self { label: label.to_string(), members, example, ends: BTreeSet::new(), middles: BTreeSet::new() }
    }

    pub fn values(&self, detail: Detail) -> Vec<Value> {
        match self.example.number().filter(|_| detail == Detail::Boundaries) {
            Some(example) => {
                let numbers: BTreeSet<_> =
                    self.ends.iter().chain(&self.middles).copied().chain([example]).collect();
                numbers.into_iter().map(Value::Number).collect()
            }
            None => vec![self.example.clone()],
        }
    }
}

impl Input {
    pub(crate) fn of(parameter: &DeclaredParameter<'_>) -> Self {
        let (mut named, mut ranges, mut is_asked_if_truthy) = (IndexSet::new(), IndexSet::new(), false);
        for check in &parameter.checks {
            match check {
                Check::OneOf(values) => named.extend(values.iter().cloned()),
                Check::Within(range) => drop(ranges.insert(*range)),
                Check::Truthy => is_asked_if_truthy = true,
            }
        }
        let limits: Vec<_> = ranges.iter().flat_map(|range: &Interval| range.limits()).collect();
        let written = named.iter().chain(&parameter.default).filter_map(Value::number);
        let is_fractional = parameter.is_fractional || Interval::isolate_ratios(ranges.iter().copied());
        let grid =
            Grid::fitting(written.chain(limits.iter().copied()).chain(is_fractional.then_some(Number::HALF)));
        let (name, limits) = (parameter.name.to_owned(), limits.into_iter().collect());
        let mut input = Self { name, classes: Vec::new(), named, ranges, limits, grid };

        let mut classes: Vec<_> =
            input.named.iter().map(|value| Class::new(value, Members::Example, value.clone())).collect();
        classes.extend(input.intervals().into_iter().filter_map(|intervals| input.numbers(intervals)));
        classes.sort_by_key(|class| class.example.sort_key());
        let falsy = input.falsy(parameter.default.as_ref()).filter(|_| is_asked_if_truthy);
        classes.extend(input.rest(parameter.default.as_ref(), is_asked_if_truthy).into_iter().chain(falsy));
        input.classes = classes;
        input
    }

    pub fn values(&self, detail: Detail) -> Vec<Value> {
        self.classes.iter().flat_map(|class| class.values(detail)).sorted_by_key(Value::sort_key).collect()
    }

    /// The intervals of each numeric class. If all ranges are bounded, the numbers below and above them make
    /// one class, since no condition tells them apart.
    fn intervals(&self) -> Vec<Vec<Interval>> {
        let parts = Interval::partition(self.ranges.iter().copied(), self.grid);
        match &parts[..] {
            _ if self.ranges.is_empty() => Vec::new(),
            [below, within @ .., above] if self.ranges.iter().all(|range| range.is_bounded()) => {
                within.iter().map(|&part| vec![part]).chain([vec![*below, *above]]).collect()
            }
            _ => parts.iter().map(|&part| vec![part]).collect(),
        }
    }

    /// The class of the numbers in `intervals`, or `None` if every one of them is named.
    fn numbers(&self, intervals: Vec<Interval>) -> Option<Class> {
        let grid = self.grid;
        let is_named = |number: &Number| self.named.contains(&Value::Number(*number));
        let trim =
            |interval: &Interval| interval.trimmed(grid, |end| interval.contains(*end) && is_named(end));
        let trimmed: Vec<_> = intervals.iter().map(trim).collect();
        let is_within = |number: Number| trimmed.iter().any(|interval| interval.contains(number));
        let is_member = |number: &Number| is_within(*number) && !is_named(number);
        let ends = trimmed.iter().flat_map(|interval| [interval.first(grid), interval.last(grid)]);
        let ends: BTreeSet<_> = ends.flatten().filter(is_member).collect();
        let middle = intervals[0].middle(grid).filter(is_member);
        let mut middles: BTreeSet<_> =
            self.ranges.iter().filter_map(|range| range.middle(grid)).filter(is_member).collect();
        middles.extend(middle.filter(|_| middles.is_empty()));

        // A mistake is likeliest at a limit that the code names.
        let limit = ends.iter().find(|end| self.limits.contains(end)).copied();
        let example = limit.or(middle).or(ends.last().copied()).or_else(|| {
            let upward = iter::successors(Some(Number::ZERO), |number| Some(grid.shift(*number, 1)));
            upward.take_while(|number| is_within(*number)).find(is_member)
        })?;
        let labels = trimmed.iter().map(|interval| interval.label(grid)).join(", ");
        let exceptions = self.named.iter().filter(|value| value.number().is_some_and(is_within));
        let exceptions = exceptions.take(MAX_EXCEPTIONS_NAMED + 1).collect_vec();
        let label = match exceptions.len() {
            0 => labels,
            1..=MAX_EXCEPTIONS_NAMED => format!("{labels}, but not {}", exceptions.iter().join(" or ")),
            _ => format!("the rest of {labels}"),
        };
        Some(Class {
            ends,
            middles,
            ..Class::new(label, Members::Numbers(intervals), Value::Number(example))
        })
    }

    /// Whether nothing but true, false and nil is named.
    fn is_switch(&self) -> bool {
        self.ranges.is_empty()
            && self.named.iter().all(|value| matches!(value, Value::Nil | Value::Boolean(_)))
    }

    fn falsy(&self, default: Option<&Value>) -> Option<Class> {
        let is_switch =
            self.is_switch() && default.is_none_or(|default| matches!(default, Value::Boolean(_)));
        let example = match [Value::Nil, Value::Boolean(false)].map(|value| self.named.contains(&value)) {
            [false, false] if is_switch => {
                return Some(Class::new("false or nil", Members::Falsy, Value::Boolean(false)));
            }
            [false, false] => return Some(Class::new("nil or false", Members::Falsy, Value::Nil)),
            [false, true] => Value::Nil,
            [true, false] if self.is_switch() => Value::Boolean(false),
            [true, _] => return None,
        };
        Some(Class::new(&example, Members::Falsy, example.clone()))
    }

    /// The class of all other values. There is none where the input has ranges, whose classes cover the rest.
    fn rest(&self, default: Option<&Value>, is_asked_if_truthy: bool) -> Option<Class> {
        let names = |boolean| self.named.contains(&Value::Boolean(boolean));
        if !self.ranges.is_empty()
            || (self.is_switch() && names(true) && (names(false) || is_asked_if_truthy))
        {
            return None;
        }
        let is_free = |value: &Value| !self.named.contains(value);
        let word = |make: fn(String) -> Value| {
            iter::once("other".to_owned()).chain((2..).map(|n| format!("other{n}"))).map(make).find(is_free)
        };
        let largest = self.named.iter().filter_map(Value::number).max();
        let like_the_named = || match self.named.iter().find(|value| value.is_truthy()) {
            Some(Value::Number(_)) => largest.map(|largest| Value::Number(self.grid.shift(largest, 1))),
            Some(Value::Symbol(_)) => word(Value::Symbol),
            Some(Value::Boolean(_)) if self.is_switch() => Some(Value::Boolean(false)),
            None if is_asked_if_truthy || names(false) => Some(Value::Boolean(true)),
            _ => word(Value::String),
        };
        let example = default
            .filter(|default| default.is_truthy() && is_free(default))
            .cloned()
            .or_else(like_the_named)?;
        Some(Class::new(if self.named.is_empty() { "truthy" } else { "any other" }, Members::Rest, example))
    }
}
