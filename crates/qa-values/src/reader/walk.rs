//! Walks a method's body in order, and keeps track of which names still hold what the caller passed.

use std::collections::{BTreeSet, HashMap};

use crate::condition::{Check, Condition, Decision, Parameter};
use crate::literal::{Evaluator, Literal};
use crate::outline::Definition;
use crate::source::{MAX_COMPARISONS, MAX_VALUES, Syntax};
use crate::{Excerpt, Value};

const COMPARISONS: [&str; 9] = ["<", "<=", ">", ">=", "==", "!=", "===", "=~", "!~"];

/// A parameter of the method, with the checks that the body makes of it.
pub(crate) struct DeclaredParameter<'a> {
    pub(crate) name: &'a str,
    pub(crate) default: Option<Value>,
    pub(crate) checks: Vec<Check>,
    /// A condition singles out what lies between two integers.
    pub(crate) is_fractional: bool,
}

/// All that was read from one method's body.
#[derive(Default)]
pub(crate) struct MethodBody<'a> {
    pub(crate) parameters: Vec<DeclaredParameter<'a>>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) unread: Vec<Excerpt>,
    comparisons: usize,
    values: usize,
}

impl MethodBody<'_> {
    pub(crate) fn is_too_large(&self) -> bool {
        self.comparisons > MAX_COMPARISONS || self.values > MAX_VALUES
    }
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) parameter: Parameter,
    pub(super) is_unchanged: bool,
}

pub(super) struct Reader<'a, 'e> {
    pub(super) evaluator: &'e mut Evaluator<'a>,
    pub(super) definition: &'e Definition<'a>,
    pub(super) variables: HashMap<&'a str, Variable>,
    /// The parameters that each other variable was computed from.
    origins: HashMap<&'a str, BTreeSet<Parameter>>,
    /// The conditions that hold at the current point of the walk.
    pub(super) given: Vec<Condition>,
    /// Whether more code comes after the statement that the walk is in.
    pub(super) is_followed: bool,
    pub(super) method_body: MethodBody<'a>,
}

pub(crate) fn read<'a>(definition: &Definition<'a>, evaluator: &mut Evaluator<'a>) -> MethodBody<'a> {
    let (variables, origins, given, method_body) = Default::default();
    let mut reader =
        Reader { evaluator, definition, variables, origins, given, is_followed: false, method_body };
    for parameter in definition.syntax.field("parameters").map(Syntax::children).unwrap_or_default() {
        reader.declare(parameter);
    }
    reader.visit_field(definition.syntax, "body");
    reader.method_body.unread.sort_by_key(|quote| quote.line);
    reader.method_body.unread.dedup();
    reader.method_body
}

impl<'a> Reader<'a, '_> {
    /// Declares a parameter. Splats and blocks are left out, since they hold no value of the caller's own.
    fn declare(&mut self, syntax: Syntax<'a>) {
        let name = match syntax.kind() {
            "identifier" => syntax.text(),
            "optional_parameter" | "keyword_parameter" => syntax.field_text("name"),
            _ => return,
        };
        self.visit_field(syntax, "value");
        let default = syntax.field("value").and_then(|value| self.literal(value)?.value().cloned());
        self.variables
            .insert(name, Variable { parameter: self.method_body.parameters.len(), is_unchanged: true });
        self.method_body.parameters.push(DeclaredParameter {
            name,
            default,
            checks: Vec::new(),
            is_fractional: false,
        });
    }

    pub(super) fn visit(&mut self, syntax: Syntax<'a>) {
        if let Some(decision) = self.decision(syntax) {
            return self.keep(decision);
        }
        match (syntax.kind(), syntax.field_text("operator")) {
            ("method" | "singleton_method" | "class" | "module" | "singleton_class", _)
            | ("unary", "defined?") => {}
            ("body_statement" | "block_body" | "then" | "else" | "do" | "begin" | "ensure", _) => {
                self.statements(syntax.children());
            }
            ("while" | "until" | "while_modifier" | "until_modifier", _) => {
                if let Some(condition) = syntax.field("condition") {
                    self.condition(condition);
                }
                self.visit_field(syntax, "body");
            }
            ("block" | "do_block" | "lambda", _) => self.block(syntax),
            ("assignment" | "operator_assignment", operator) => self.assignment(syntax, operator),
            ("for", _) => {
                self.visit_field(syntax, "value");
                if let Some(target) = syntax.field("pattern") {
                    self.change(target);
                }
                self.visit_field(syntax, "body");
            }
            ("exception_variable", _) => self.change(syntax),
            ("binary", "&&" | "||" | "and" | "or")
                if syntax.children().into_iter().all(|part| self.asks_of_parameter(part.bare())) =>
            {
                drop(self.condition(syntax))
            }
            ("binary", "&&" | "||" | "and" | "or") => {
                self.operand(syntax.field("left"), true);
                self.operand(syntax.field("right"), self.definition.name.ends_with('?'));
            }
            ("unary", "!" | "not") => self.operand(syntax.field("operand"), true),
            _ => self.expression(syntax),
        }
    }

    pub(super) fn visit_field(&mut self, syntax: Syntax<'a>, name: &str) {
        if let Some(field) = syntax.field(name) {
            self.visit(field);
        }
    }

    /// Reads any other expression. A comparison counts wherever it stands, since a predicate returns one.
    fn expression(&mut self, syntax: Syntax<'a>) {
        if self.comparison(syntax).is_some() {
            return;
        }
        if self.asks_of_parameter(syntax) {
            self.method_body.unread.push(syntax.quote());
        }
        self.visit_parts(syntax);
    }

    fn asks_of_parameter(&self, syntax: Syntax<'a>) -> bool {
        is_predicate(syntax) && !self.mentioned(syntax).is_empty()
    }

    pub(super) fn visit_parts(&mut self, syntax: Syntax<'a>) {
        self.lookup(syntax);
        syntax.children().into_iter().for_each(|child| self.visit(child));
        // `name.strip!` changes what the caller passed.
        if syntax.kind() == "call"
            && syntax.field_text("method").ends_with('!')
            && let Some(receiver) = syntax.field("receiver")
        {
            self.change(receiver);
        }
    }

    fn operand(&mut self, operand: Option<Syntax<'a>>, is_asked: bool) {
        let Some(operand) = operand else { return };
        match self.parameter(operand).filter(|_| is_asked) {
            Some(parameter) => drop(self.check(parameter, Check::Truthy)),
            None => self.visit(operand.bare()),
        }
    }

    /// Reads an assignment, which changes its target. `size ||= 10` does not count, since it leaves every
    /// other size as it was.
    fn assignment(&mut self, syntax: Syntax<'a>, operator: &str) {
        let Some(target) = syntax.field("left") else { return };
        self.operand(Some(target), operator == "||=");
        self.visit_field(syntax, "right");
        let origins = syntax.field("right").map(|value| self.mentioned(value)).unwrap_or_default();
        names_in(target).into_iter().for_each(|name| self.origins.entry(name).or_default().extend(&origins));
        if operator != "||=" {
            self.change(target);
        }
    }

    pub(super) fn change(&mut self, target: Syntax<'a>) {
        for name in names_in(target) {
            self.variables.entry(name).and_modify(|variable| variable.is_unchanged = false);
        }
    }

    /// Reads a block, whose own parameters hide the method's.
    fn block(&mut self, syntax: Syntax<'a>) {
        let names = syntax.field("parameters").map(names_in).unwrap_or_default();
        let hidden: Vec<_> = names.into_iter().filter_map(|name| self.variables.remove_entry(name)).collect();
        self.visit_field(syntax, "body");
        self.variables.extend(hidden);
    }

    /// The parameter that `syntax` is, if it is still as the caller passed it.
    pub(super) fn parameter(&self, syntax: Syntax<'a>) -> Option<Parameter> {
        let name = Some(syntax.bare()).filter(|bare| bare.kind() == "identifier")?.text();
        self.variables.get(name).filter(|variable| variable.is_unchanged).map(|variable| variable.parameter)
    }

    fn mentioned(&self, syntax: Syntax<'a>) -> BTreeSet<Parameter> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![syntax]);
        while let Some(syntax) = waiting.pop() {
            match syntax.kind() {
                "identifier" | "instance_variable" => {
                    found.extend(self.variables.get(syntax.text()).map(|variable| variable.parameter));
                    found.extend(self.origins.get(syntax.text()).into_iter().flatten());
                }
                "call" => waiting
                    .extend(["receiver", "arguments", "block"].iter().filter_map(|name| syntax.field(name))),
                _ => waiting.extend(syntax.children()),
            }
        }
        found
    }

    pub(super) fn literal(&mut self, syntax: Syntax<'a>) -> Option<Literal> {
        // The method will be refused, so no more work is spent on it.
        if self.method_body.is_too_large() {
            None
        } else {
            self.evaluator.evaluate(syntax, &self.definition.nesting)
        }
    }

    pub(super) fn check(&mut self, parameter: Parameter, check: Check) -> Condition {
        self.method_body.comparisons += 1;
        self.method_body.values += if let Check::OneOf(values) = &check { values.len() } else { 0 };
        self.method_body.parameters[parameter].checks.push(check.clone());
        Condition::Check(parameter, check)
    }

    pub(super) fn unread(&mut self, quote: Excerpt, about: &[Syntax<'a>]) -> Condition {
        self.method_body.unread.push(quote);
        Condition::Unread(about.iter().flat_map(|&syntax| self.mentioned(syntax)).collect())
    }
}

/// The variables that an assignment's left side, a list of parameters or a pattern sets.
fn names_in(target: Syntax<'_>) -> Vec<&str> {
    match target.kind() {
        "identifier" | "instance_variable" => vec![target.text()],
        "keyword_pattern" if target.field("value").is_none() => vec![target.field_text("key")],
        "optional_parameter" | "keyword_parameter" => vec![target.field_text("name")],
        "call" | "element_reference" | "variable_reference_pattern" | "expression_reference_pattern" => {
            Vec::new()
        }
        _ => target.children().into_iter().flat_map(names_in).collect(),
    }
}

/// Whether an expression is a comparison or a predicate call, and so a condition even if no branch depends on
/// it.
pub(super) fn is_predicate(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "binary" => COMPARISONS.contains(&syntax.field_text("operator")),
        "call" => syntax.field_text("method").ends_with('?'),
        _ => false,
    }
}
