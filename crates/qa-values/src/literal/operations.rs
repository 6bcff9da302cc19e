//! The operators and methods that constants are commonly built with.

use super::scalar::float;
use super::types::{Literal, list};
use crate::{Number, Value};

pub(super) fn negate(operand: &Literal) -> Option<Literal> {
    match operand {
        Literal::Infinity { is_positive } => Some(Literal::Infinity { is_positive: !is_positive }),
        _ => arithmetic(Number::ZERO, "-", operand.number()?).map(Literal::from),
    }
}

pub(super) fn operate(left: &Literal, operator: &str, right: &Literal) -> Option<Literal> {
    match (left, operator, right) {
        (Literal::List(left), "+" | "|", Literal::List(right)) => {
            list(left.iter().chain(&**right).cloned().map(Some))
        }
        _ => arithmetic(left.number()?, operator, right.number()?).map(Literal::from),
    }
}

fn arithmetic(left: Number, operator: &str, right: Number) -> Option<Number> {
    if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
        return Number::integer(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left.checked_mul(right)?,
            // Ruby rounds down.
            "/" => (left * right.signum()).checked_div_euclid(right.abs())?,
            "**" => left.checked_pow(right.try_into().ok()?)?,
            "<<" => left.checked_mul(2_i128.checked_pow(right.try_into().ok()?)?)?,
            _ => return None,
        });
    }
    let (left, right) = (left.as_float(), right.as_float());
    Number::float(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => return None,
    })
}

pub(super) fn call(receiver: Literal, method: &str, arguments: &[Literal]) -> Option<Literal> {
    match (&receiver, method, arguments) {
        (_, "freeze" | "dup", []) | (Literal::List(_), "to_a" | "to_set" | "uniq", []) => Some(receiver),
        (Literal::Range(_), "to_a" | "to_set", []) => Some(receiver),
        (Literal::Range(range), "begin" | "first", []) => {
            range.limits().next().filter(|_| range.is_bounded()).map(Literal::from)
        }
        (Literal::Range(range), "end" | "last", []) => range.limits().nth(1).map(Literal::from),
        (Literal::Hash(pairs), "keys", []) => list(pairs.keys().cloned().map(Literal::Value).map(Some)),
        (Literal::Hash(pairs), "values", []) => list(pairs.values().cloned()),
        (Literal::Hash(pairs), "[]" | "fetch", [Literal::Value(key)]) => pairs.get(key)?.clone(),
        (_, "to_f" | "to_d" | "to_r", []) => decimal(&receiver),
        _ => None,
    }
}

/// What `BigDecimal()` makes of a number or its digits.
pub(super) fn decimal(literal: &Literal) -> Option<Literal> {
    match literal {
        Literal::Value(Value::String(digits)) => float(digits),
        _ => Number::float(literal.number()?.as_float()),
    }
    .map(Literal::from)
}
