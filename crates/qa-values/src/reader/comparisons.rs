//! Reads one condition: the ways in which Ruby compares a parameter with literals.

use super::Reader;
use crate::condition::{Condition, Parameter, Test};
use crate::interval::Interval;
use crate::literal::Literal;
use crate::source::Syntax;
use crate::{Number, Value};

const COMPARISONS: [&str; 9] = ["<", "<=", ">", ">=", "==", "!=", "===", "=~", "!~"];
const ALIKE_FOR_ALL_NUMBERS: [&str; 6] =
    ["is_a?", "kind_of?", "instance_of?", "respond_to?", "blank?", "present?"];

/// Whether an expression that no branch hangs on is a condition all the same.
pub(super) fn is_question(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "binary" => COMPARISONS.contains(&syntax.field_text("operator")),
        "call" => syntax.field_text("method").ends_with('?'),
        _ => false,
    }
}

impl<'a> Reader<'a, '_> {
    /// Whatever part of it cannot be read is noted.
    pub(super) fn condition(&mut self, syntax: Syntax<'a>) -> Condition {
        let syntax = syntax.bare();
        let mut parts = || syntax.children().into_iter().map(|part| self.condition(part)).collect();
        let condition = match (syntax.kind(), syntax.field_text("operator")) {
            ("binary", "&&" | "and") => Condition::All(parts()),
            ("binary", "||" | "or") => Condition::Any(parts()),
            ("unary", "!" | "not") => Condition::All(parts()).negated(),
            ("true", _) => Condition::All([].into()),
            _ => match self.parameter(syntax) {
                Some(parameter) => self.test(parameter, Test::Truthy),
                None => self.comparison(syntax).unwrap_or_else(|| self.unread_condition(syntax)),
            },
        };
        self.note_fractions(&condition);
        condition
    }

    /// No integer meets `share > 1 && share < 2`, so the parameter is meant to have fractions.
    fn note_fractions(&mut self, condition: &Condition) -> Option<()> {
        let (Condition::All(parts) | Condition::Any(parts)) = condition else { return None };
        let &Condition::Test(parameter, _) = parts.last()? else { return None };
        let declared = &mut self.reading.parameters[parameter];
        let [.., Test::Within(one), Test::Within(other)] = declared.tests[..] else { return None };
        let mut limits: Vec<_> = one.limits().chain(other.limits()).collect();
        limits.sort();
        let [low, high] = limits[..] else { return None };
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
        if is_question(syntax) {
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
            _ if !is_question(syntax) => return None,
            "binary" => (syntax.field("left")?, syntax.field_text("operator"), vec![syntax.field("right")?]),
            _ => (syntax.field("receiver")?, syntax.field_text("method"), syntax.arguments()),
        };
        let (parameter, test) = match self.parameter(left) {
            Some(parameter) => (parameter, asked_of_parameter(operator, &self.literals(&rest)?)?),
            None => (self.only_parameter(&rest)?, asked_of_literal(&self.literal(left)?, operator)?),
        };
        let condition = self.test(parameter, test);
        Some(if matches!(operator, "!=" | "exclude?" | "nonzero?") { condition.negated() } else { condition })
    }

    /// `RATES[region]` and `age.clamp(18, 65)` tell values apart with no condition.
    pub(super) fn lookup(&mut self, syntax: Syntax<'a>) -> Option<Condition> {
        let (receiver, arguments) = match (syntax.kind(), syntax.field_text("method")) {
            ("element_reference", _) => (syntax.field("object")?, syntax.children().split_off(1)),
            ("call", "fetch") => (syntax.field("receiver")?, syntax.arguments()),
            ("call", "clamp") => {
                let parameter = self.parameter(syntax.field("receiver")?)?;
                let limits = self.literals(&syntax.arguments())?;
                let range =
                    asked_of_parameter("between?", &limits).or_else(|| asked_of_parameter("in?", &limits))?;
                return Some(self.test(parameter, range));
            }
            _ => return None,
        };
        let (parameter, table) = (self.parameter(*arguments.first()?)?, self.literal(receiver)?);
        Some(self.test(parameter, asked_of_literal(&table, "key?")?))
    }

    fn only_parameter(&self, arguments: &[Syntax<'a>]) -> Option<Parameter> {
        if let [only] = *arguments { self.parameter(only) } else { None }
    }

    fn literals(&mut self, arguments: &[Syntax<'a>]) -> Option<Vec<Literal>> {
        arguments.iter().map(|&argument| self.literal(argument)).collect()
    }
}

fn asked_of_parameter(question: &str, arguments: &[Literal]) -> Option<Test> {
    match (question, arguments) {
        ("nil?", []) => Some(Test::one_of([Value::Nil])),
        ("zero?" | "nonzero?", []) => Some(Test::one_of([Value::Number(Number::ZERO)])),
        ("positive?", []) => Interval::compared(">", Number::ZERO).map(Test::Within),
        ("negative?", []) => Interval::compared("<", Number::ZERO).map(Test::Within),
        ("between?", [low, high]) => Literal::range(low, high, false).map(Test::Within),
        ("in?", [collection]) => members(collection),
        ("==" | "!=" | "===" | "eql?" | "equal?", [other]) => Some(Test::one_of([other.value()?.clone()])),
        (operator, [limit]) => Interval::compared(operator, limit.number()?).map(Test::Within),
        _ => None,
    }
}

fn asked_of_literal(literal: &Literal, question: &str) -> Option<Test> {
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
    asked_of_parameter(turned_round, std::slice::from_ref(literal))
}

fn members(collection: &Literal) -> Option<Test> {
    match collection {
        // Something fills it later.
        Literal::List(items) if items.is_empty() => None,
        Literal::Hash(pairs) if pairs.is_empty() => None,
        Literal::Range(range) => Some(Test::Within(*range)),
        Literal::List(items) => {
            items.iter().map(|item| item.value().cloned()).collect::<Option<Vec<_>>>().map(Test::one_of)
        }
        Literal::Hash(pairs) => Some(Test::one_of(pairs.keys().cloned())),
        _ => None,
    }
}
