//! Walks a method's body in order, and keeps track of which names still hold what the caller passed.

mod comparisons;
mod decisions;
mod patterns;

use std::collections::{BTreeSet, HashMap};

use crate::condition::{Condition, Decision, Parameter, Test};
use crate::literal::{Evaluator, Literal};
use crate::outline::Definition;
use crate::source::Syntax;
use crate::{Quote, Value};

/// Finding overlaps holds each branch against each class.
pub(crate) const MOST_COMPARISONS: usize = 1000;
pub(crate) const MOST_VALUES: usize = 20_000;

pub(crate) struct Declared<'a> {
    pub(crate) name: &'a str,
    pub(crate) default: Option<Value>,
    pub(crate) tests: Vec<Test>,
    /// A condition singles out what lies between two integers.
    pub(crate) is_fractional: bool,
}

#[derive(Default)]
pub(crate) struct Reading<'a> {
    pub(crate) parameters: Vec<Declared<'a>>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) unread: Vec<Quote>,
    comparisons: usize,
    values: usize,
}

impl Reading<'_> {
    pub(crate) fn is_too_large(&self) -> bool {
        self.comparisons > MOST_COMPARISONS || self.values > MOST_VALUES
    }
}

#[derive(Clone, Copy)]
struct Variable {
    parameter: Parameter,
    is_unchanged: bool,
}

struct Reader<'a, 'e> {
    evaluator: &'e mut Evaluator<'a>,
    definition: &'e Definition<'a>,
    variables: HashMap<&'a str, Variable>,
    /// The parameters that each other variable was worked out from.
    origins: HashMap<&'a str, BTreeSet<Parameter>>,
    /// What holds wherever the walk is.
    given: Vec<Condition>,
    /// Whether more code comes after the statement that the walk is in.
    is_followed: bool,
    reading: Reading<'a>,
}

pub(crate) fn read<'a>(definition: &Definition<'a>, evaluator: &mut Evaluator<'a>) -> Reading<'a> {
    let (variables, origins, given, reading) = Default::default();
    let mut reader = Reader { evaluator, definition, variables, origins, given, is_followed: false, reading };
    for parameter in definition.syntax.field("parameters").map(Syntax::children).unwrap_or_default() {
        reader.declare(parameter);
    }
    reader.visit_field(definition.syntax, "body");
    reader.reading.unread.sort_by_key(|quote| quote.line);
    reader.reading.unread.dedup();
    reader.reading
}

impl<'a> Reader<'a, '_> {
    /// Splats and blocks hold no value of the caller's own.
    fn declare(&mut self, syntax: Syntax<'a>) {
        let name = match syntax.kind() {
            "identifier" => syntax.text(),
            "optional_parameter" | "keyword_parameter" => syntax.field_text("name"),
            _ => return,
        };
        self.visit_field(syntax, "value");
        let default = syntax.field("value").and_then(|value| self.literal(value)?.value().cloned());
        self.variables
            .insert(name, Variable { parameter: self.reading.parameters.len(), is_unchanged: true });
        self.reading.parameters.push(Declared { name, default, tests: Vec::new(), is_fractional: false });
    }

    fn visit(&mut self, syntax: Syntax<'a>) {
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
                syntax.field("condition").map(|condition| self.condition(condition));
                self.visit_field(syntax, "body");
            }
            ("block" | "do_block" | "lambda", _) => self.block(syntax),
            ("assignment" | "operator_assignment", operator) => self.assignment(syntax, operator),
            ("for", _) => {
                self.visit_field(syntax, "value");
                syntax.field("pattern").into_iter().for_each(|target| self.change(target));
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

    fn visit_field(&mut self, syntax: Syntax<'a>, name: &str) {
        syntax.field(name).into_iter().for_each(|field| self.visit(field));
    }

    /// A comparison counts wherever it stands, since a predicate returns one.
    fn expression(&mut self, syntax: Syntax<'a>) {
        if self.comparison(syntax).is_some() {
            return;
        }
        if self.asks_of_parameter(syntax) {
            self.reading.unread.push(syntax.quote());
        }
        self.visit_parts(syntax);
    }

    fn asks_of_parameter(&self, syntax: Syntax<'a>) -> bool {
        comparisons::is_question(syntax) && !self.mentioned(syntax).is_empty()
    }

    fn visit_parts(&mut self, syntax: Syntax<'a>) {
        self.lookup(syntax);
        syntax.children().into_iter().for_each(|child| self.visit(child));
        // `name.strip!` changes what the caller passed.
        if syntax.kind() == "call" && syntax.field_text("method").ends_with('!') {
            syntax.field("receiver").into_iter().for_each(|receiver| self.change(receiver));
        }
    }

    fn operand(&mut self, operand: Option<Syntax<'a>>, is_asked: bool) {
        let Some(operand) = operand else { return };
        match self.parameter(operand).filter(|_| is_asked) {
            Some(parameter) => drop(self.test(parameter, Test::Truthy)),
            None => self.visit(operand.bare()),
        }
    }

    /// `size ||= 10` leaves every other size as it was.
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

    fn change(&mut self, target: Syntax<'a>) {
        for name in names_in(target) {
            self.variables.entry(name).and_modify(|variable| variable.is_unchanged = false);
        }
    }

    /// A block's own parameters hide the method's.
    fn block(&mut self, syntax: Syntax<'a>) {
        let names = syntax.field("parameters").map(names_in).unwrap_or_default();
        let hidden: Vec<_> = names.into_iter().filter_map(|name| self.variables.remove_entry(name)).collect();
        self.visit_field(syntax, "body");
        self.variables.extend(hidden);
    }

    /// The parameter that `syntax` is, if it is still as the caller passed it.
    fn parameter(&self, syntax: Syntax<'a>) -> Option<Parameter> {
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

    fn literal(&mut self, syntax: Syntax<'a>) -> Option<Literal> {
        // The method will be refused, so no more work is spent on it.
        if self.reading.is_too_large() {
            None
        } else {
            self.evaluator.evaluate(syntax, &self.definition.nesting)
        }
    }

    fn test(&mut self, parameter: Parameter, test: Test) -> Condition {
        self.reading.comparisons += 1;
        self.reading.values += if let Test::OneOf(values) = &test { values.len() } else { 0 };
        self.reading.parameters[parameter].tests.push(test.clone());
        Condition::Test(parameter, test)
    }

    fn unread(&mut self, quote: Quote, about: &[Syntax<'a>]) -> Condition {
        self.reading.unread.push(quote);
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
