//! Divides a parameter's values into the classes that its method tells apart, and picks values from each.

use std::collections::BTreeSet;
use std::iter;

use indexmap::IndexSet;

use crate::condition::Test;
use crate::interval::Interval;
use crate::number::Grid;
use crate::reader::Declared;
use crate::{Number, Value};

const MOST_EXCEPTIONS_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// One value of each class.
    Classes,
    /// Each range's ends and middle too.
    Boundaries,
}

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub classes: Vec<Class>,
    /// The values that it is compared with one by one, each a class to itself.
    pub(crate) named: IndexSet<Value>,
    pub(crate) ranges: IndexSet<Interval>,
    /// The ends of the ranges, as the code has them.
    pub(crate) limits: BTreeSet<Number>,
    pub(crate) grid: Grid,
}

#[derive(Debug)]
pub struct Class {
    /// Such as `18 to 64`.
    pub label: String,
    pub(crate) members: Members,
    pub(crate) example: Value,
    /// Its first and last numbers.
    pub(crate) ends: BTreeSet<Number>,
    middles: BTreeSet<Number>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Members {
    Example,
    /// Those that are not named, in one stretch, or in the two beyond every range.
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
    pub(crate) fn of(parameter: &Declared<'_>) -> Self {
        let (mut named, mut ranges, mut is_asked_if_truthy) = (IndexSet::new(), IndexSet::new(), false);
        for test in &parameter.tests {
            match test {
                Test::OneOf(values) => named.extend(values.iter().cloned()),
                Test::Within(range) => drop(ranges.insert(*range)),
                Test::Truthy => is_asked_if_truthy = true,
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
        classes.extend(input.stretches().into_iter().filter_map(|stretches| input.numbers(stretches)));
        classes.sort_by_key(|class| (class.example.number().is_none(), class.example.number()));
        let falsy = input.falsy(parameter.default.as_ref()).filter(|_| is_asked_if_truthy);
        classes.extend(input.rest(parameter.default.as_ref(), is_asked_if_truthy).into_iter().chain(falsy));
        input.classes = classes;
        input
    }

    pub fn values(&self, detail: Detail) -> Vec<Value> {
        let mut values: Vec<_> = self.classes.iter().flat_map(|class| class.values(detail)).collect();
        sort(&mut values);
        values
    }

    /// No condition tells what is below every range from what is above them all.
    fn stretches(&self) -> Vec<Vec<Interval>> {
        let parts = Interval::partition(self.ranges.iter().copied(), self.grid);
        match &parts[..] {
            _ if self.ranges.is_empty() => Vec::new(),
            [below, within @ .., above] if self.ranges.iter().all(|range| range.is_bounded()) => {
                within.iter().map(|&part| vec![part]).chain([vec![*below, *above]]).collect()
            }
            _ => parts.iter().map(|&part| vec![part]).collect(),
        }
    }

    /// `None` if every one of them is named.
    fn numbers(&self, stretches: Vec<Interval>) -> Option<Class> {
        let grid = self.grid;
        let is_named = |number: &Number| self.named.contains(&Value::Number(*number));
        let trim = |stretch: &Interval| stretch.trimmed(grid, |end| stretch.contains(*end) && is_named(end));
        let trimmed: Vec<_> = stretches.iter().map(trim).collect();
        let is_within = |number: Number| trimmed.iter().any(|stretch| stretch.contains(number));
        let is_member = |number: &Number| is_within(*number) && !is_named(number);
        let ends = trimmed.iter().flat_map(|stretch| [stretch.first(grid), stretch.last(grid)]);
        let ends: BTreeSet<_> = ends.flatten().filter(is_member).collect();
        let middle = stretches[0].middle(grid).filter(is_member);
        let mut middles: BTreeSet<_> =
            self.ranges.iter().filter_map(|range| range.middle(grid)).filter(is_member).collect();
        middles.extend(middle.filter(|_| middles.is_empty()));

        // A slip is likeliest at a limit that the code names.
        let limit = ends.iter().find(|end| self.limits.contains(end)).copied();
        let example = limit.or(middle).or(ends.last().copied()).or_else(|| {
            let upward = iter::successors(Some(Number::ZERO), |number| Some(grid.shift(*number, 1)));
            upward.take_while(|number| is_within(*number)).find(is_member)
        })?;
        let labels: Vec<_> = trimmed.iter().map(|stretch| stretch.label(grid)).collect();
        let exceptions = self.named.iter().filter(|value| value.number().is_some_and(is_within));
        let exceptions: Vec<_> = exceptions.take(MOST_EXCEPTIONS_NAMED + 1).map(Value::to_string).collect();
        let label = match exceptions.len() {
            0 => labels.join(", "),
            1..=MOST_EXCEPTIONS_NAMED => {
                format!("{}, but not {}", labels.join(", "), exceptions.join(" or "))
            }
            _ => format!("the rest of {}", labels.join(", ")),
        };
        Some(Class {
            ends,
            middles,
            ..Class::new(label, Members::Numbers(stretches), Value::Number(example))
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

    /// Where there are ranges, their classes have all the rest.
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

/// Numbers first and in order, and the rest as they came.
pub(crate) fn sort(values: &mut [Value]) {
    values.sort_by_key(|value| (value.number().is_none(), value.number()));
}
