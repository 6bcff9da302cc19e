//! `--format json`: an array of methods.

use indexmap::IndexMap;
use qa_command::Failure;
use qa_values::{Columns, Count, Detail, Excerpt, Finding, Input, Method, Untried, Value};
use serde::Serialize;

use crate::output::print_json;

#[derive(Serialize)]
struct MethodJson<'a> {
    name: &'a str,
    file: &'a str,
    line: usize,
    inputs: IndexMap<&'a str, Vec<Value>>,
    classes: IndexMap<&'a str, Vec<ClassJson<'a>>>,
    combinations: Count,
    findings: &'a [Finding],
    unread: &'a [Excerpt],
    #[serde(skip_serializing_if = "Option::is_none")]
    untried: Option<&'a [Untried]>,
}

#[derive(Serialize)]
struct ClassJson<'a> {
    label: &'a str,
    values: Vec<Value>,
}

/// Prints the methods as JSON. After a check, `untried` has a list for each method.
pub(super) fn print(
    methods: &[Method],
    detail: Detail,
    untried: Option<&[Vec<Untried>]>,
) -> Result<(), Failure> {
    let entries = methods.iter().enumerate().map(|(index, method)| MethodJson {
        name: &method.name,
        file: &method.file,
        line: method.line,
        inputs: method.inputs.iter().map(|input| (&*input.name, input.values(detail))).collect(),
        classes: method.inputs.iter().map(|input| (&*input.name, classes(input, detail))).collect(),
        combinations: Columns::of([method], detail).combinations(),
        findings: &method.findings,
        unread: &method.unread,
        untried: untried.map(|untried| &*untried[index]),
    });
    print_json(&entries.collect::<Vec<_>>())
}

fn classes(input: &Input, detail: Detail) -> Vec<ClassJson<'_>> {
    input
        .classes
        .iter()
        .map(|class| ClassJson { label: &class.label, values: class.values(detail) })
        .collect()
}
