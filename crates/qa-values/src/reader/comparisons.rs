//! Reads one condition: the ways in which Ruby compares a parameter with literals.

use itertools::Itertools;

use super::walk::{Reader, is_predicate};
use crate::condition::{Check, Condition, Parameter};
use crate::interval::Interval;
use crate::literal::Literal;
use crate::source::Syntax;
use crate::{Number, Value};

const ALIKE_FOR_ALL_NUMBERS: [&str; 6] =
    ["is_a?", "kind_of?", "instance_of?", "respond_to?", "blank?", "present?"];

impl<'a> Reader<'a, '_> {
    /// Reads a condition. Any part that cannot be read is recorded as unread.
    pub(super) fn condition(&mut self, syntax: Syntax<'a>) -> Condition {
        let syntax = syntax.bare();
        let mut parts = || syntax.children().into_iter().map(|part| self.condition(part)).collect();
        let condition = match (syntax.kind(), syntax.field_text("operator")) {
            ("binary", "&&" | "and") => Condition::All(parts()),
            ("binary", "||" | "or") => Condition::Any(parts()),
            ("unary", "!" | "not") => Condition::All(parts()).negated(),
            ("true", _) => Condition::All([].into()),
            _ => match self.parameter(syntax) {
                Some(parameter) => self.check(parameter, Check::Truthy),
                None => self.comparison(syntax).unwrap_or_else(|| self.unread_condition(syntax)),
            },
        };
        self.note_fractions(&condition);
        condition
    }

    /// Marks a parameter as fractional if no integer meets the condition, as with `share > 1 && share < 2`.
    fn note_fractions(&mut self, condition: &Condition) -> Option<()> {
        let (Condition::All(parts) | Condition::Any(parts)) = condition else { return None };
        let &Condition::Check(parameter, _) = parts.last()? else { return None };
        let declared = &mut self.method_body.parameters[parameter];
        let [.., Check::Within(one), Check::Within(other)] = declared.checks[..] else { return None };
        let (low, high) = one.limits().chain(other.limits()).sorted().collect_tuple()?;
        let holds = |number| condition.holds(parameter, &Value::Number(number));
        let between = holds(low.halfway_to(high));
        declared.is_fractional |=
            high.as_integer()? - low.as_integer()? == 1 && between != holds(low) && between != holds(high);
        Some(())
    }

    fn unread_condition(&mut self, syntax: Syntax<'a>) -> Condition {
        // A check of the type hides no gap in the branches after it.
        let is_of_type = ALIKE_FOR_ALL_NUMBERS.contains(&syntax.field_text("method"))
            && syntax.field("receiver").and_then(|receiver| self.parameter(receiver)).is_some();
        let unread =
            self.unread(syntax.quote(), if is_of_type { &[] } else { std::slice::from_ref(&syntax) });
        if is_predicate(syntax) {
            self.visit_parts(syntax)
        } else {
            self.visit(syntax)
        }
        unread
    }

    pub(super) fn comparison(&mut self, syntax: Syntax<'a>) -> Option<Condition> {
        let (left, operator, rest) = match syntax.kind() {
            "test_pattern" | "match_pattern" => {
                return Some(self.pattern(syntax.field("value")?, syntax.field("pattern")?));
            }
            _ if !is_predicate(syntax) => return None,
            "binary" => (syntax.field("left")?, syntax.field_text("operator"), vec![syntax.field("right")?]),
            _ => (syntax.field("receiver")?, syntax.field_text("method"), syntax.arguments()),
        };
        let (parameter, check) = match self.parameter(left) {
            Some(parameter) => (parameter, check_on_parameter(operator, &self.literals(&rest)?)?),
            None => (self.only_parameter(&rest)?, check_on_literal(&self.literal(left)?, operator)?),
        };
        let condition = self.check(parameter, check);
        Some(if matches!(operator, "!=" | "exclude?" | "nonzero?") { condition.negated() } else { condition })
    }

    /// Reads a lookup such as `RATES[region]` or `age.clamp(18, 65)`, which tells values apart with no
    /// condition.
    pub(super) fn lookup(&mut self, syntax: Syntax<'a>) -> Option<Condition> {
        let (receiver, arguments) = match (syntax.kind(), syntax.field_text("method")) {
            ("element_reference", _) => (syntax.field("object")?, syntax.children().split_off(1)),
            ("call", "fetch") => (syntax.field("receiver")?, syntax.arguments()),
            ("call", "clamp") => {
                let parameter = self.parameter(syntax.field("receiver")?)?;
                let limits = self.literals(&syntax.arguments())?;
                let range =
                    check_on_parameter("between?", &limits).or_else(|| check_on_parameter("in?", &limits))?;
                return Some(self.check(parameter, range));
            }
            _ => return None,
        };
        let (parameter, table) = (self.parameter(*arguments.first()?)?, self.literal(receiver)?);
        Some(self.check(parameter, check_on_literal(&table, "key?")?))
    }

    fn only_parameter(&self, arguments: &[Syntax<'a>]) -> Option<Parameter> {
        if let [only] = *arguments { self.parameter(only) } else { None }
    }

    fn literals(&mut self, arguments: &[Syntax<'a>]) -> Option<Vec<Literal>> {
        arguments.iter().map(|&argument| self.literal(argument)).collect()
    }
}

fn check_on_parameter(question: &str, arguments: &[Literal]) -> Option<Check> {
    match (question, arguments) {
        ("nil?", []) => Some(Check::one_of([Value::Nil])),
        ("zero?" | "nonzero?", []) => Some(Check::one_of([Value::Number(Number::ZERO)])),
        ("positive?", []) => Interval::compared(">", Number::ZERO).map(Check::Within),
        ("negative?", []) => Interval::compared("<", Number::ZERO).map(Check::Within),
        ("between?", [low, high]) => Literal::range(low, high, false).map(Check::Within),
        ("in?", [collection]) => members(collection),
        ("==" | "!=" | "===" | "eql?" | "equal?", [other]) => Some(Check::one_of([other.value()?.clone()])),
        (operator, [limit]) => Interval::compared(operator, limit.number()?).map(Check::Within),
        _ => None,
    }
}

fn check_on_literal(literal: &Literal, question: &str) -> Option<Check> {
    let turned_round = match (question, literal) {
        ("include?" | "member?" | "cover?" | "exclude?", _) => "in?",
        ("===", Literal::Range(_)) | ("key?" | "has_key?", Literal::Hash(_)) => "in?",
        ("<", _) => ">",
        ("<=", _) => ">=",
        (">", _) => "<",
        (">=", _) => "<=",
        ("==" | "!=" | "===" | "eql?" | "equal?", _) => question,
        _ => return None,
    };
    check_on_parameter(turned_round, std::slice::from_ref(literal))
}

fn members(collection: &Literal) -> Option<Check> {
    match collection {
        // Something fills it later.
        Literal::List(items) if items.is_empty() => None,
        Literal::Hash(pairs) if pairs.is_empty() => None,
        Literal::Range(range) => Some(Check::Within(*range)),
        Literal::List(items) => {
            items.iter().map(|item| item.value().cloned()).collect::<Option<Vec<_>>>().map(Check::one_of)
        }
        Literal::Hash(pairs) => Some(Check::one_of(pairs.keys().cloned())),
        _ => None,
    }
}
