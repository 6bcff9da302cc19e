//! Finds the classes and boundaries of an input that no test passed as an argument.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use crate::input::Members;
use crate::{Class, Detail, Input, Number, Value};

/// The buckets into which a probe sorts an input's arguments, so that it reports a small number and never a
/// value.
///
/// The slots are: anything else, nil, false, true; each string; each symbol; and then the numbers below the
/// first mark, the first mark, those between it and the second, and so on.
#[derive(Debug)]
pub struct Slots<'a> {
    pub strings: Vec<&'a str>,
    pub symbols: Vec<&'a str>,
    /// The numbers that divide the slots, in order.
    pub marks: Vec<Number>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum UntriedKind {
    Class,
    Boundary,
}

#[derive(Debug, Serialize)]
pub struct Untried {
    pub kind: UntriedKind,
    pub input: String,
    pub class: String,
    /// The boundary, or a value of the class.
    pub value: Value,
}

impl Slots<'_> {
    /// A value that stands for `slot`, or `None` for the slot of anything else.
    fn sample(&self, slot: usize) -> Option<Value> {
        let fixed = [None, Some(Value::Nil), Some(Value::Boolean(false)), Some(Value::Boolean(true))];
        let Some(slot) = slot.checked_sub(fixed.len()) else { return fixed[slot].clone() };
        let Some(slot) = slot.checked_sub(self.strings.len()) else {
            return Some(Value::String(self.strings[slot].to_owned()));
        };
        let Some(slot) = slot.checked_sub(self.symbols.len()) else {
            return Some(Value::Symbol(self.symbols[slot].to_owned()));
        };
        let below = (slot / 2).checked_sub(1).and_then(|index| self.marks.get(index));
        Some(Value::Number(match (below, self.marks.get(slot / 2)) {
            (_, Some(&mark)) if slot % 2 == 1 => mark,
            (Some(below), Some(&above)) => below.halfway_to(above),
            (None, Some(_)) => Number::LEAST,
            (_, None) => Number::GREATEST,
        }))
    }
}

impl Input {
    pub fn slots(&self) -> Slots<'_> {
        let (mut strings, mut symbols, mut marks) = (Vec::new(), Vec::new(), self.limits.clone());
        marks.extend(self.classes.iter().flat_map(|class| &class.ends));
        for value in &self.named {
            match value {
                Value::String(text) => strings.push(text.as_str()),
                Value::Symbol(name) => symbols.push(name.as_str()),
                _ => marks.extend(value.number()),
            }
        }
        Slots { strings, symbols, marks: marks.into_iter().collect() }
    }

    /// The classes and boundaries that the `seen` slots leave untried. The boundaries are the limits that the
    /// code names and, with `Detail::Boundaries`, their neighbours too.
    pub fn untried(&self, seen: &BTreeSet<usize>, detail: Detail) -> Vec<Untried> {
        let slots = self.slots();
        let samples: HashSet<_> = seen.iter().map(|&slot| slots.sample(slot)).collect();
        let is_tried = |value: &Value| samples.contains(&Some(value.clone()));
        let unnamed: Vec<_> = samples
            .iter()
            .filter(|sample| !sample.as_ref().is_some_and(|one| self.named.contains(one)))
            .collect();
        let has_falsy = self.classes.iter().any(|class| class.members == Members::Falsy);
        let holds = |class: &Class, sample: &Option<Value>| match (&class.members, sample) {
            (Members::Numbers(intervals), Some(Value::Number(number))) => {
                intervals.iter().any(|one| one.contains(*number))
            }
            (Members::Falsy, Some(value)) => !value.is_truthy(),
            (Members::Rest, _) => !has_falsy || sample.as_ref().is_none_or(Value::is_truthy),
            _ => false,
        };
        let mut untried = Vec::new();
        for class in &self.classes {
            let mut add = |kind, value| {
                untried.push(Untried { kind, input: self.name.clone(), class: class.label.clone(), value })
            };
            let is_met = match class.members {
                Members::Example => is_tried(&class.example),
                _ => unnamed.iter().any(|sample| holds(class, sample)),
            };
            if !is_met {
                add(UntriedKind::Class, class.example.clone());
            }
            let boundaries =
                class.ends.iter().filter(|end| detail == Detail::Boundaries || self.limits.contains(end));
            let boundaries =
                boundaries.copied().map(Value::Number).filter(|end| is_met || *end != class.example);
            boundaries.filter(|end| !is_tried(end)).for_each(|end| add(UntriedKind::Boundary, end));
        }
        untried
    }
}
