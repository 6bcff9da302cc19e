//! The conditions that a method puts on its parameters, and the branches that depend on them.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::interval::Interval;
use crate::{Excerpt, Value};

/// The index of a parameter among its method's parameters.
pub(crate) type Parameter = usize;

/// A check of one parameter's value.
#[derive(Clone, Debug)]
pub(crate) enum Check {
    OneOf(Rc<IndexSet<Value>>),
    Within(Interval),
    Truthy,
}

impl Check {
    pub(crate) fn one_of(values: impl IntoIterator<Item = Value>) -> Self {
        Self::OneOf(Rc::new(values.into_iter().collect()))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Check(Parameter, Check),
    Not(Rc<Condition>),
    All(Rc<[Condition]>),
    Any(Rc<[Condition]>),
    /// A condition that qa cannot interpret, with the parameters that it mentions.
    Unread(Rc<[Parameter]>),
}

impl Condition {
    pub(crate) fn negated(self) -> Self {
        Self::Not(Rc::new(self))
    }

    /// Whether the condition holds when `parameter` is `value`, or `None` if that depends on something else.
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
            Self::Check(tested, _) if *tested != parameter => None,
            Self::Check(_, Check::OneOf(values)) => Some(values.contains(value)),
            Self::Check(_, Check::Within(interval)) => value.number().map(|number| interval.contains(number)),
            Self::Check(_, Check::Truthy) => Some(value.is_truthy()),
            Self::Not(inner) => inner.holds(parameter, value).map(|holds| !holds),
            Self::All(parts) => decided_by(parts, false),
            Self::Any(parts) => decided_by(parts, true),
            Self::Unread(_) => None,
        }
    }

    /// Whether `value` can be the reason that the condition holds. In `vip || price > 100`, no lower price
    /// can.
    pub(crate) fn may_hold_for(&self, parameter: Parameter, value: &Value) -> bool {
        match self {
            Self::Any(parts) => {
                parts.iter().any(|part| part.involves(parameter) && part.may_hold_for(parameter, value))
            }
            _ => self.holds(parameter, value) != Some(false),
        }
    }

    pub(crate) fn involves(&self, parameter: Parameter) -> bool {
        self.checks(parameter, |_| true) || self.is_unread_on(parameter)
    }

    pub(crate) fn is_unread_on(&self, parameter: Parameter) -> bool {
        self.has(&|part| matches!(part, Self::Unread(mentioned) if mentioned.contains(&parameter)))
    }

    /// Whether the condition compares `parameter` with exactly `value`.
    pub(crate) fn lists(&self, parameter: Parameter, value: &Value) -> bool {
        self.checks(parameter, |check| matches!(check, Check::OneOf(values) if values.contains(value)))
    }

    pub(crate) fn has_limit(&self, parameter: Parameter, value: &Value) -> bool {
        let is_value = |limit| Some(limit) == value.number();
        self.checks(parameter, |check| matches!(check, Check::Within(range) if range.limits().any(is_value)))
    }

    fn checks(&self, parameter: Parameter, is_wanted: impl Fn(&Check) -> bool) -> bool {
        self.has(
            &|part| matches!(part, Self::Check(tested, check) if *tested == parameter && is_wanted(check)),
        )
    }

    fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(inner) => inner.has(is_wanted),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.has(is_wanted)),
            Self::Check(..) | Self::Unread(_) => is_wanted(self),
        }
    }
}

/// How a branch's body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BranchExit {
    FallsThrough,
    Leaves,
    Raises,
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) condition: Condition,
    pub(crate) quote: Excerpt,
    pub(crate) ending: BranchExit,
    /// Once this branch is taken, the later conditions are not evaluated.
    pub(crate) is_exclusive: bool,
}

/// An `if` with its `elsif`s, a `case`, or a run of guard clauses or lone `if`s.
#[derive(Debug)]
pub(crate) struct Decision {
    /// The conditions that must hold for the decision to be reached.
    pub(crate) given: Vec<Condition>,
    pub(crate) branches: Vec<Branch>,
    pub(crate) has_else: bool,
}
