//! What a method asks of its parameters, and the branches that hang on the answers.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::interval::Interval;
use crate::{Quote, Value};

/// A parameter's place among its method's.
pub(crate) type Parameter = usize;

#[derive(Clone, Debug)]
pub(crate) enum Test {
    OneOf(Rc<IndexSet<Value>>),
    Within(Interval),
    Truthy,
}

impl Test {
    pub(crate) fn one_of(values: impl IntoIterator<Item = Value>) -> Self {
        Self::OneOf(Rc::new(values.into_iter().collect()))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Test(Parameter, Test),
    Not(Rc<Condition>),
    All(Rc<[Condition]>),
    Any(Rc<[Condition]>),
    /// With the parameters that it mentions.
    Unread(Rc<[Parameter]>),
}

impl Condition {
    pub(crate) fn negated(self) -> Self {
        Self::Not(Rc::new(self))
    }

    /// Whether it holds when `parameter` is `value`; `None` if that hangs on something else.
    pub(crate) fn holds(&self, parameter: Parameter, value: &Value) -> Option<bool> {
        let decided_by = |parts: &[Self], decisive: bool| {
            let mut answer = Some(!decisive);
            for part in parts {
                match part.holds(parameter, value) {
                    Some(holds) if holds == decisive => return Some(decisive),
                    Some(_) => {}
                    None => answer = None,
                }
            }
            answer
        };
        match self {
            Self::Test(tested, _) if *tested != parameter => None,
            Self::Test(_, Test::OneOf(values)) => Some(values.contains(value)),
            Self::Test(_, Test::Within(interval)) => value.number().map(|number| interval.contains(number)),
            Self::Test(_, Test::Truthy) => Some(value.is_truthy()),
            Self::Not(inner) => inner.holds(parameter, value).map(|holds| !holds),
            Self::All(parts) => decided_by(parts, false),
            Self::Any(parts) => decided_by(parts, true),
            Self::Unread(_) => None,
        }
    }

    /// Whether `value` can be the reason that it holds. In `vip || price > 100`, no lower price can.
    pub(crate) fn may_hold_for(&self, parameter: Parameter, value: &Value) -> bool {
        match self {
            Self::Any(parts) => {
                parts.iter().any(|part| part.involves(parameter) && part.may_hold_for(parameter, value))
            }
            _ => self.holds(parameter, value) != Some(false),
        }
    }

    pub(crate) fn involves(&self, parameter: Parameter) -> bool {
        self.tests(parameter, |_| true) || self.is_unread_on(parameter)
    }

    pub(crate) fn is_unread_on(&self, parameter: Parameter) -> bool {
        self.has(&|part| matches!(part, Self::Unread(mentioned) if mentioned.contains(&parameter)))
    }

    /// Whether it compares `parameter` with that very value.
    pub(crate) fn lists(&self, parameter: Parameter, value: &Value) -> bool {
        self.tests(parameter, |test| matches!(test, Test::OneOf(values) if values.contains(value)))
    }

    pub(crate) fn has_limit(&self, parameter: Parameter, value: &Value) -> bool {
        let is_value = |limit| Some(limit) == value.number();
        self.tests(parameter, |test| matches!(test, Test::Within(range) if range.limits().any(is_value)))
    }

    fn tests(&self, parameter: Parameter, is_wanted: impl Fn(&Test) -> bool) -> bool {
        self.has(&|part| matches!(part, Self::Test(tested, test) if *tested == parameter && is_wanted(test)))
    }

    fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(inner) => inner.has(is_wanted),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.has(is_wanted)),
            Self::Test(..) | Self::Unread(_) => is_wanted(self),
        }
    }
}

/// How a branch's body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    GoesOn,
    Leaves,
    Raises,
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) condition: Condition,
    pub(crate) quote: Quote,
    pub(crate) ending: Ending,
    /// Once it is taken, the later ones are not asked.
    pub(crate) is_exclusive: bool,
}

/// An `if` with its `elsif`s, a `case`, or a run of guard clauses or lone `if`s.
#[derive(Debug)]
pub(crate) struct Decision {
    /// What must hold for it to be reached.
    pub(crate) given: Vec<Condition>,
    pub(crate) branches: Vec<Branch>,
    pub(crate) has_else: bool,
}
