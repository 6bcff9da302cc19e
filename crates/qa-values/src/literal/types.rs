//! The value of an expression that can be evaluated from the source alone.

use std::ops::Bound;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::interval::Interval;
use crate::{Number, Value};

/// The most items that a list or hash may have. A longer one is left unread.
pub(super) const MAX_LIST_LENGTH: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Value(Value),
    Infinity {
        is_positive: bool,
    },
    Range(Interval),
    List(Rc<[Literal]>),
    /// A hash whose keys are known, even where their values are not.
    Hash(Rc<IndexMap<Value, Option<Literal>>>),
}

impl Literal {
    pub(crate) fn value(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub(crate) fn number(&self) -> Option<Number> {
        self.value()?.number()
    }

    /// The range between two ends, each a number, an infinity or nil.
    pub(crate) fn range(low: &Self, high: &Self, excludes_high: bool) -> Option<Interval> {
        let bound = |end: &Self, is_high: bool| match end {
            Self::Value(Value::Nil) => Some(Bound::Unbounded),
            Self::Infinity { is_positive } => (*is_positive == is_high).then_some(Bound::Unbounded),
            _ => end.number().map(if is_high && excludes_high { Bound::Excluded } else { Bound::Included }),
        };
        Some(Interval { low: bound(low, false)?, high: bound(high, true)? })
    }
}

impl From<Number> for Literal {
    fn from(number: Number) -> Self {
        Self::Value(Value::Number(number))
    }
}

pub(super) fn list(items: impl Iterator<Item = Option<Literal>>) -> Option<Literal> {
    let items: Vec<_> = items.take(MAX_LIST_LENGTH + 1).collect::<Option<_>>()?;
    (items.len() <= MAX_LIST_LENGTH).then(|| Literal::List(items.into()))
}
