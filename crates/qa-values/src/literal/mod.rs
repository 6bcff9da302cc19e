//! Evaluates expressions whose value is plain from the source: literals, and constants made of them.

mod operations;
mod scalar;
mod types;

use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use self::types::Literal;
use self::types::{MAX_LIST_LENGTH, list};
use crate::Value;
use crate::outline::Outline;
use crate::source::Syntax;

/// The deepest nesting that is evaluated. A deeper expression is left unread.
const MAX_DEPTH: usize = 100;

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
        let literal = if self.depth > MAX_DEPTH { None } else { self.evaluate_bare(syntax.bare(), nesting) };
        self.depth -= 1;
        literal
    }

    fn evaluate_bare(&mut self, syntax: Syntax<'_>, nesting: &[String]) -> Option<Literal> {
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
        // This placeholder leaves a constant that is defined by itself with no value.
        self.constants.insert(name.clone(), None);
        let literal = self.evaluate(*definition, nesting);
        self.constants.insert(name, literal.clone());
        literal
    }

    /// Evaluates `items` as a list, with any that are splatted spread out.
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
        let pairs = Some(syntax.children()).filter(|pairs| pairs.len() <= MAX_LIST_LENGTH)?;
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
