//! Reads what follows `when` and `in`.

use super::walk::{Reader, Variable};
use crate::Excerpt;
use crate::condition::{Check, Condition, Parameter};
use crate::literal::Literal;
use crate::source::Syntax;

impl<'a> Reader<'a, '_> {
    /// Reads one alternative of a `when`. A `case` with no subject has conditions there.
    pub(super) fn alternative(&mut self, subject: Option<Syntax<'a>>, syntax: Syntax<'a>) -> Condition {
        let Some(subject) = subject else { return self.condition(syntax) };
        let read = self.parameter(subject).and_then(|parameter| self.matches(parameter, syntax));
        read.unwrap_or_else(|| self.unread_pattern(subject, "when", syntax))
    }

    pub(super) fn pattern(&mut self, subject: Syntax<'a>, syntax: Syntax<'a>) -> Condition {
        let (subject, syntax) = (subject.bare(), syntax.bare());
        let (items, parts) = (subject.children(), syntax.children());
        let is_plain =
            |part: &Syntax<'_>| !part.kind().starts_with("splat") && syntax.field("class").is_none();
        match (syntax.kind(), self.parameter(subject)) {
            ("alternative_pattern", _) => {
                Condition::Any(parts.into_iter().map(|part| self.pattern(subject, part)).collect())
            }
            ("as_pattern", _) => {
                Condition::All(parts.into_iter().map(|part| self.pattern(subject, part)).collect())
            }
            ("identifier", parameter) => {
                self.change(syntax);
                let alias =
                    parameter.map(|parameter| (syntax.text(), Variable { parameter, is_unchanged: true }));
                self.variables.extend(alias);
                Condition::All([].into())
            }
            ("array_pattern", _)
                if subject.kind() == "array"
                    && items.len() == parts.len()
                    && items.iter().chain(&parts).all(is_plain) =>
            {
                Condition::All(
                    items.into_iter().zip(parts).map(|(item, part)| self.pattern(item, part)).collect(),
                )
            }
            (_, parameter) => {
                parameter.and_then(|parameter| self.matches(parameter, syntax)).unwrap_or_else(|| {
                    let unread = self.unread_pattern(subject, "in", syntax);
                    self.change(syntax);
                    unread
                })
            }
        }
    }

    /// The condition that the pattern `syntax` matches `parameter`, as `===` does.
    fn matches(&mut self, parameter: Parameter, syntax: Syntax<'a>) -> Option<Condition> {
        if self.method_body.is_too_large() {
            return None;
        }
        let Literal::List(items) = self.evaluator.list(&[syntax], &self.definition.nesting)? else {
            return None;
        };
        let (mut values, mut checks) = (Vec::new(), Vec::new());
        for item in items.iter() {
            match item {
                Literal::Value(value) => values.push(value.clone()),
                Literal::Range(range) => checks.push(Check::Within(*range)),
                _ => return None,
            }
        }
        if !values.is_empty() {
            checks.push(Check::one_of(values));
        }
        Some(Condition::Any(checks.into_iter().map(|check| self.check(parameter, check)).collect()))
    }

    fn unread_pattern(&mut self, subject: Syntax<'a>, keyword: &str, syntax: Syntax<'a>) -> Condition {
        let code = format!("case {} {keyword} {}", subject.quote().code, syntax.quote().code);
        self.unread(Excerpt { line: syntax.line(), code }, &[subject, syntax])
    }
}
