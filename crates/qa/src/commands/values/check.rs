//! `--check`: runs the suite with a probe on the methods, and reports what no test passed in.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use qa_command::{Exit, Failure, Outcome, tell};
use qa_report::{CYAN, DIM, GREEN, PLAIN, Page, RED, count};
use qa_runner::ObservedParameter;
use qa_values::{Detail, Input, Method, Untried, UntriedKind};

use super::format::{self, NOTHING_TO_TRY, ValuesFormat};
use super::observed::observe;
use super::{json, report};
use crate::output::Print;
use crate::run::request::RunRequest;

/// For each input of a method, the slots that the tests' values fell in.
type Seen = [BTreeSet<usize>];

pub(super) fn execute(
    methods: &[Method],
    detail: Detail,
    format: ValuesFormat,
    request: RunRequest,
    project: PathBuf,
) -> Outcome {
    let inputs =
        methods.iter().flat_map(|method| method.inputs.iter().map(move |input| watched(method, input)));
    let parameters: Vec<_> = inputs.try_collect()?;
    if parameters.is_empty() {
        return Err(Failure::usage(NOTHING_TO_TRY));
    }
    let suite = observe(request, project, parameters)?;
    if !suite.is_whole {
        tell(format!("{}, so nothing was checked", suite.outcome));
        return Ok(suite.exit);
    }
    let mut rest = &suite.slots[..];
    let seen: Vec<&Seen> =
        methods.iter().filter_map(|method| rest.split_off(..method.inputs.len())).collect();
    let untried = |(method, seen): (&Method, &&Seen)| {
        method.inputs.iter().zip(*seen).flat_map(|(input, seen)| input.untried(seen, detail)).collect()
    };
    let untried: Vec<Vec<Untried>> = methods.iter().zip(&seen).map(untried).collect();
    match format {
        ValuesFormat::Text => print(methods, &seen, &untried, suite.tests),
        ValuesFormat::Json => json::print(methods, detail, Some(&untried)),
        ValuesFormat::Csv => print_csv(methods, &untried),
    }?;
    if suite.exit != Exit::GREEN {
        tell(suite.outcome);
    }
    Ok(if suite.exit == Exit::GREEN && untried.iter().all(Vec::is_empty) { Exit::GREEN } else { Exit::RED })
}

fn watched(method: &Method, input: &Input) -> Result<ObservedParameter, Failure> {
    let file = fs::canonicalize(&method.file)
        .map_err(|error| Failure::usage(format!("cannot watch {}: {error}", method.file)))?;
    let slots = input.slots();
    Ok(ObservedParameter {
        file: file.display().to_string(),
        line: method.line,
        method: method.bare_name.clone(),
        name: input.name.clone(),
        strings: slots.strings.into_iter().map(str::to_owned).collect(),
        symbols: slots.symbols.into_iter().map(str::to_owned).collect(),
        marks: slots.marks.iter().map(ToString::to_string).collect(),
    })
}

fn kind(untried: &Untried) -> &'static str {
    match untried.kind {
        UntriedKind::Class => "class",
        UntriedKind::Boundary => "boundary",
    }
}

fn print(methods: &[Method], seen: &[&Seen], untried: &[Vec<Untried>], tests: u64) -> Result<(), Failure> {
    let mut page = Page::new();
    for ((method, seen), untried) in
        methods.iter().zip(seen).zip(untried).filter(|(_, untried)| !untried.is_empty())
    {
        report::title(&mut page, method);
        if seen.iter().all(BTreeSet::is_empty) {
            page.line([(RED, "  no test called it".to_owned())]);
        }
        let headings = ["input", "untried", "class", "try"].map(|heading| (DIM, heading.to_owned())).to_vec();
        let row = |one: &Untried| {
            vec![
                (PLAIN, one.input.clone()),
                (PLAIN, kind(one).to_owned()),
                (PLAIN, one.class.clone()),
                (CYAN, one.value.to_string()),
            ]
        };
        page.grid(2, [headings].into_iter().chain(untried.iter().map(row)).collect());
    }
    page.gap();
    let watched = count(methods.iter().filter(|method| !method.inputs.is_empty()).count(), "method");
    let (style, verdict) = match untried.iter().map(Vec::len).sum() {
        0_usize => (GREEN, format!("Every class and boundary of {watched} was tried")),
        left => (RED, format!("{} for {watched} went untried", count(left, "value"))),
    };
    page.paragraph(0, style, &format!("{verdict} in {}.", count(tests, "test")));
    let unread: usize = methods.iter().map(|method| method.unread.len()).sum();
    if unread > 0 {
        page.paragraph(
            0,
            DIM,
            &format!("{} could not be read. Run without --check for the list.", count(unread, "condition")),
        );
    }
    page.print()
}

fn print_csv(methods: &[Method], untried: &[Vec<Untried>]) -> Result<(), Failure> {
    let mut rows = vec![["method", "input", "untried", "class", "value"].map(str::to_owned).to_vec()];
    for (method, untried) in methods.iter().zip(untried) {
        rows.extend(untried.iter().map(|one| {
            let words = [&method.name, &one.input, kind(one), &one.class].map(format::text_cell);
            words.into_iter().chain([format::value_cell(&one.value)]).collect()
        }));
    }
    format::print_csv(rows)
}
