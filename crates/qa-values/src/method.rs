//! The analysis of one method: its inputs, its findings, and the conditions that could not be read.

use itertools::Itertools;

use crate::finding::BranchChecker;
use crate::literal::Evaluator;
use crate::outline::{Definition, Outline};
use crate::reader::{self, MethodBody};
use crate::{Error, Excerpt, Finding, Input, Source};

#[derive(Debug)]
pub struct Method {
    /// The name with its owner, as in `Loan#rate` or `Loan.rate`.
    pub name: String,
    pub bare_name: String,
    pub file: String,
    pub line: usize,
    /// The parameters that the method tests, in their order.
    pub inputs: Vec<Input>,
    pub findings: Vec<Finding>,
    pub unread: Vec<Excerpt>,
}

/// Analyses the methods of `sources` that have any condition. A constant in one source is known in all.
pub fn methods(sources: &[Source]) -> Result<Vec<Method>, Error> {
    let outline = Outline::of(sources);
    let mut evaluator = Evaluator::new(&outline);
    let definitions = outline.methods.iter();
    let methods =
        definitions.map(|definition| Method::new(definition, reader::read(definition, &mut evaluator)));
    methods.filter_ok(|method| !method.inputs.is_empty() || !method.unread.is_empty()).collect()
}

impl Method {
    fn new(definition: &Definition<'_>, body: MethodBody<'_>) -> Result<Self, Error> {
        let syntax = definition.syntax;
        let (name, file, line) = (definition.name.clone(), syntax.file().to_owned(), syntax.line());
        if body.is_too_large() {
            return Err(Error::TooManyComparisons { file, line, method: name });
        }
        let (mut inputs, mut findings) = (Vec::new(), Vec::new());
        for (index, parameter) in body.parameters.iter().enumerate().filter(|(_, one)| !one.checks.is_empty())
        {
            let input = Input::of(parameter);
            let checker = BranchChecker::of(&input, index);
            findings.extend(body.decisions.iter().flat_map(|decision| checker.findings(decision)));
            inputs.push(input);
        }
        findings.sort_by_key(|finding| finding.branches[0].line);
        let bare_name = syntax.field_text("name").to_owned();
        Ok(Self { name, bare_name, file, line, inputs, findings, unread: body.unread })
    }
}
