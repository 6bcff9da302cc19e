//! Works out expressions whose value is plain from the source: literals, and constants made of them.

mod operations;
mod scalar;

use std::collections::HashMap;
use std::ops::Bound;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::interval::Interval;
use crate::outline::Outline;
use crate::source::Syntax;
use crate::{Number, Value};

/// Past either, an expression is left unread.
const LONGEST_LIST: usize = 10_000;
const DEEPEST: usize = 100;

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Value(Value),
    Infinity {
        is_positive: bool,
    },
    Range(Interval),
    List(Rc<[Literal]>),
    /// Its keys are known, even where their values are not.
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

fn list(items: impl Iterator<Item = Option<Literal>>) -> Option<Literal> {
    let items: Vec<_> = items.take(LONGEST_LIST + 1).collect::<Option<_>>()?;
    (items.len() <= LONGEST_LIST).then(|| Literal::List(items.into()))
}

pub(crate) struct Evaluator<'a> {
    outline: &'a Outline<'a>,
    constants: HashMap<String, Option<Literal>>,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(outline: &'a Outline<'a>) -> Self {
        Self { outline, constants: HashMap::new(), depth: 0 }
    }

    pub(crate) fn evaluate(&mut self, syntax: Syntax<'_>, nesting: &[String]) -> Option<Literal> {
        self.depth += 1;
        let literal = if self.depth > DEEPEST { None } else { self.work_out(syntax.bare(), nesting) };
        self.depth -= 1;
        literal
    }

    fn work_out(&mut self, syntax: Syntax<'_>, nesting: &[String]) -> Option<Literal> {
        let mut field = |name| self.evaluate(syntax.field(name)?, nesting);
        match (syntax.kind(), syntax.field_text("operator")) {
            ("unary", "-") => operations::negate(&field("operand")?),
            ("unary", "+") => field("operand"),
            ("binary", operator) => operations::operate(&field("left")?, operator, &field("right")?),
            ("range", operator) => {
                let mut end =
                    |name| syntax.field(name).map_or(Some(Literal::Value(Value::Nil)), |_| field(name));
                Literal::range(&end("begin")?, &end("end")?, operator == "...").map(Literal::Range)
            }
            ("constant" | "scope_resolution", _) => self.constant(syntax, nesting),
            ("array" | "string_array" | "symbol_array" | "right_assignment_list", _) => {
                self.list(&syntax.children(), nesting)
            }
            ("hash", _) => self.hash(syntax, nesting),
            ("element_reference", _) => {
                self.call(syntax.field("object"), "[]", &syntax.children()[1..], nesting)
            }
            ("call", _) if syntax.field("block").is_none() => {
                self.call(syntax.field("receiver"), syntax.field_text("method"), &syntax.arguments(), nesting)
            }
            ("expression_reference_pattern", _) => field("value"),
            _ => scalar::scalar(syntax).map(Literal::Value),
        }
    }

    fn constant(&mut self, syntax: Syntax<'_>, nesting: &[String]) -> Option<Literal> {
        if syntax.text().trim_start_matches("::") == "Float::INFINITY" {
            return Some(Literal::Infinity { is_positive: true });
        }
        let name = self.outline.resolve(syntax, nesting)?;
        if let Some(known) = self.constants.get(&name) {
            return known.clone();
        }
        let (definition, nesting) = self.outline.constant(&name)?;
        // So that one which is defined by itself has no value.
        self.constants.insert(name.clone(), None);
        let literal = self.evaluate(*definition, nesting);
        self.constants.insert(name, literal.clone());
        literal
    }

    /// Items, with any that are splatted spread out.
    pub(crate) fn list(&mut self, items: &[Syntax<'_>], nesting: &[String]) -> Option<Literal> {
        list(items.iter().flat_map(|&item| {
            if item.kind() != "splat_argument" {
                return vec![self.evaluate(item, nesting)];
            }
            match item.children().first().and_then(|&inner| self.evaluate(inner, nesting)) {
                Some(Literal::List(inner)) => inner.iter().cloned().map(Some).collect(),
                _ => vec![None],
            }
        }))
    }

    fn hash(&mut self, syntax: Syntax<'_>, nesting: &[String]) -> Option<Literal> {
        let pair = |pair: Syntax<'_>| {
            let written = pair.field("key")?;
            let key = match self.evaluate(written, nesting)?.value()? {
                Value::String(name) if pair.text()[written.text().len()..].starts_with(':') => {
                    Value::Symbol(name.clone())
                }
                key => key.clone(),
            };
            Some((key, pair.field("value").and_then(|value| self.evaluate(value, nesting))))
        };
        let pairs = Some(syntax.children()).filter(|pairs| pairs.len() <= LONGEST_LIST)?;
        pairs.into_iter().map(pair).collect::<Option<_>>().map(|pairs| Literal::Hash(Rc::new(pairs)))
    }

    fn call(
        &mut self,
        receiver: Option<Syntax<'_>>,
        method: &str,
        arguments: &[Syntax<'_>],
        nesting: &[String],
    ) -> Option<Literal> {
        match (receiver.map(|receiver| receiver.text().trim_start_matches("::")), method, arguments) {
            (Some("Set"), "[]", _) => self.list(arguments, nesting),
            (Some("Set"), "new", &[items]) => self.evaluate(items, nesting),
            (None, "BigDecimal", &[digits]) => operations::decimal(&self.evaluate(digits, nesting)?),
            _ => {
                let receiver = self.evaluate(receiver?, nesting)?;
                let arguments = arguments.iter().map(|&argument| self.evaluate(argument, nesting));
                operations::call(receiver, method, &arguments.collect::<Option<Vec<_>>>()?)
            }
        }
    }
}
