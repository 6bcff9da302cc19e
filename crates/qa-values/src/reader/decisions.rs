//! Gathers the branches that are alternatives to each other.

use super::walk::Reader;
use crate::Excerpt;
use crate::condition::{Branch, BranchExit, Condition, Decision};
use crate::source::Syntax;

/// The most conditions that are kept as known to hold. The limit bounds the copying.
const MAX_GIVEN: usize = 200;

struct Arm<'a> {
    condition: Condition,
    quote: Excerpt,
    body: Option<Syntax<'a>>,
}

impl<'a> Reader<'a, '_> {
    /// Reads a list of statements. Guard clauses and lone `if`s that follow each other make one decision.
    pub(super) fn statements(&mut self, statements: Vec<Syntax<'a>>) {
        let (outer, is_followed) = (self.given.len(), self.is_followed);
        let last = statements.iter().rposition(|statement| goes_on(*statement)).unwrap_or(0);
        let mut open: Option<Decision> = None;
        for (index, statement) in statements.into_iter().enumerate() {
            self.is_followed = is_followed || index < last;
            let Some(next) = self.decision(statement) else {
                self.close(open.take(), is_followed || goes_on(statement));
                self.visit(statement);
                continue;
            };
            for branch in next.branches.iter().take_while(|branch| leaves(branch)) {
                self.assume(branch.condition.clone().negated());
            }
            match &mut open {
                Some(decision) if continues(decision, &next) => {
                    decision.has_else = next.has_else;
                    decision.branches.extend(next.branches);
                }
                _ => self.close(open.replace(next), true),
            }
        }
        self.close(open, is_followed);
        self.given.truncate(outer);
        self.is_followed = is_followed;
    }

    /// Ends and keeps `decision`. The code after guard clauses is their `else`.
    fn close(&mut self, decision: Option<Decision>, is_followed: bool) {
        let Some(mut decision) = decision else { return };
        decision.has_else |= is_followed && decision.branches.iter().any(leaves);
        self.keep(decision);
    }

    pub(super) fn keep(&mut self, decision: Decision) {
        if decision.branches.len() > 1 {
            self.method_body.decisions.push(decision);
        }
    }

    /// Reads an `if` or a `case`. All the conditions are read before any body, since no body has run when
    /// they are evaluated.
    pub(super) fn decision(&mut self, syntax: Syntax<'a>) -> Option<Decision> {
        let (arms, otherwise) = match syntax.kind() {
            "case" | "case_match" => self.case_arms(syntax),
            _ if is_if(syntax) => self.if_arms(syntax),
            _ => return None,
        };
        let (given, is_chain) = (self.given.clone(), arms.len() > 1);
        let mut branches = Vec::new();
        for Arm { condition, quote, body } in arms {
            let known = self.given.len();
            self.assume(condition.clone());
            if let Some(body) = body {
                self.visit(body);
            }
            self.given.truncate(known);
            self.assume(condition.clone().negated());
            let ending = body.map_or(BranchExit::FallsThrough, ending);
            branches.push(Branch {
                condition,
                quote,
                ending,
                is_exclusive: is_chain || ending != BranchExit::FallsThrough,
            });
        }
        if let Some(body) = otherwise {
            self.visit(body);
        }
        self.given.truncate(given.len());
        Some(Decision { given, branches, has_else: otherwise.is_some() })
    }

    fn assume(&mut self, condition: Condition) {
        if self.given.len() < MAX_GIVEN {
            self.given.push(condition);
        }
    }

    /// The arms of an `if`, and its `else`. An `else` that holds nothing but another `if` carries the chain
    /// on.
    fn if_arms(&mut self, syntax: Syntax<'a>) -> (Vec<Arm<'a>>, Option<Syntax<'a>>) {
        let (mut arms, mut rest) = (Vec::new(), Some(syntax));
        while let Some((link, asked)) =
            rest.filter(|link| is_if(*link)).and_then(|link| Some((link, link.field("condition")?)))
        {
            let (mut condition, mut quote) = (self.condition(asked), asked.quote());
            if link.kind().starts_with("unless") {
                (condition, quote.code) = (condition.negated(), format!("unless {}", quote.code));
            }
            arms.push(Arm { condition, quote, body: link.field("consequence").or(link.field("body")) });
            rest = link.field("alternative").map(|alternative| match alternative.children()[..] {
                [only] if alternative.kind() == "else" => only,
                _ => alternative.bare(),
            });
        }
        (arms, rest)
    }

    fn case_arms(&mut self, syntax: Syntax<'a>) -> (Vec<Arm<'a>>, Option<Syntax<'a>>) {
        let (subject, clauses) = (syntax.field("value"), syntax.children());
        self.visit_field(syntax, "value");
        let arm = |clause: &Syntax<'a>| {
            let mut head = clause.children();
            head.retain(|part| part.kind() != "then");
            let conditions = match clause.kind() {
                "when" => {
                    let alternatives = head.iter().flat_map(|pattern| pattern.children());
                    Condition::Any(
                        alternatives.map(|alternative| self.alternative(subject, alternative)).collect(),
                    )
                }
                "in_clause" => {
                    let pattern = self.pattern(subject?, clause.field("pattern")?);
                    Condition::All([pattern].into_iter().chain(self.guard(*clause)).collect())
                }
                _ => return None,
            };
            Some(Arm {
                condition: conditions,
                quote: clause.quote_through(*head.last()?),
                body: clause.field("body"),
            })
        };
        (
            clauses.iter().filter_map(arm).collect(),
            clauses.iter().copied().find(|clause| clause.kind() == "else"),
        )
    }

    fn guard(&mut self, clause: Syntax<'a>) -> Option<Condition> {
        let guard = clause.field("guard")?;
        let condition = self.condition(guard.field("condition")?);
        Some(if guard.kind() == "unless_guard" { condition.negated() } else { condition })
    }
}

fn is_if(syntax: Syntax<'_>) -> bool {
    matches!(syntax.kind(), "if" | "elsif" | "unless" | "if_modifier" | "unless_modifier" | "conditional")
}

fn goes_on(statement: Syntax<'_>) -> bool {
    !matches!(statement.kind(), "nil" | "rescue" | "ensure" | "else")
}

fn leaves(branch: &Branch) -> bool {
    branch.ending != BranchExit::FallsThrough
}

fn continues(open: &Decision, next: &Decision) -> bool {
    let Some(last) = open.branches.last().filter(|_| !open.has_else) else { return false };
    let is_lone = next.branches.len() == 1 && !next.has_else;
    if last.is_exclusive { open.branches.iter().all(leaves) } else { is_lone }
}

fn ending(body: Syntax<'_>) -> BranchExit {
    let last = if body.kind() == "then" { body.children().pop().unwrap_or(body) } else { body };
    let called = if last.kind() == "identifier" { last.text() } else { last.field_text("method") };
    match (last.kind(), called) {
        ("return" | "next" | "break", _) => BranchExit::Leaves,
        (_, "raise" | "fail" | "abort") => BranchExit::Raises,
        _ => BranchExit::FallsThrough,
    }
}
