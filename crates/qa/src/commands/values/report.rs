//! The text report: each method's classes of input, its gaps and overlaps, and the number of tests needed.

use std::path::PathBuf;

use itertools::Itertools;
use qa_command::{Failure, quote};
use qa_report::{BOLD, CYAN, DIM, PLAIN, Page, YELLOW, count};
use qa_values::{Columns, Count, Detail, Finding, FindingKind, Method};

use super::format;
use crate::output::Print;

const MOST_TERMS: usize = 8;

pub(super) fn print(methods: &[Method], detail: Detail, files: &[PathBuf]) -> Result<(), Failure> {
    let mut page = Page::new();
    let (read, unread): (Vec<_>, Vec<_>) = methods.iter().partition(|method| !method.inputs.is_empty());
    read.iter().for_each(|method| describe(&mut page, method, detail));
    if !unread.is_empty() {
        page.gap();
        page.line([(BOLD, "Conditions not read, in methods with no input to suggest".to_owned())]);
        for method in unread {
            for excerpt in &method.unread {
                page.line([
                    (DIM, format!("  {}:{}  {}  ", method.file, excerpt.line, method.bare_name)),
                    (PLAIN, excerpt.code.clone()),
                ]);
            }
        }
    }
    page.gap();
    if read.is_empty() {
        page.paragraph(0, PLAIN, "No method here compares a parameter with a literal value or a constant.");
    } else {
        total(&mut page, &read, detail);
        let files = files.iter().map(|file| quote(&file.to_string_lossy())).join(" ");
        let flag = if detail == Detail::Boundaries { " --boundaries" } else { "" };
        page.next("To see which of these the tests leave out:", format!("qa values {files}{flag} --check"));
    }
    page.print()
}

pub(super) fn title(page: &mut Page, method: &Method) {
    page.gap();
    page.long_line([(BOLD, method.name.clone()), (DIM, format!("  {}:{}", method.file, method.line))]);
}

fn describe(page: &mut Page, method: &Method, detail: Detail) {
    title(page, method);
    let mut rows = vec![["input", "class", "try"].map(|heading| (DIM, heading.to_owned())).to_vec()];
    for input in &method.inputs {
        for (index, class) in input.classes.iter().enumerate() {
            let name = if index == 0 { input.name.clone() } else { String::new() };
            let values = class.values(detail).iter().join(", ");
            rows.push(vec![(PLAIN, name), (PLAIN, class.label.clone()), (CYAN, values)]);
        }
    }
    page.grid(2, rows);
    for finding in &method.findings {
        page.long_line([(YELLOW, format!("  {}", headline(finding)))]);
        for branch in &finding.branches {
            page.line([(DIM, format!("    line {}: ", branch.line)), (PLAIN, branch.code.clone())]);
        }
    }
    for excerpt in &method.unread {
        page.line([(DIM, format!("  not read, line {}: ", excerpt.line)), (PLAIN, excerpt.code.clone())]);
    }
    if method.inputs.len() > 1 {
        let columns = Columns::of([method], detail);
        page.long_line([(
            DIM,
            format!("  {} = {}", factors(&columns), count(columns.combinations(), "combination")),
        )]);
    }
}

fn headline(Finding { kind, input, label, .. }: &Finding) -> String {
    match kind {
        FindingKind::Gap => format!("gap: no branch takes {input} {label}"),
        FindingKind::Overlap => format!("overlap: two branches claim {input} {label}"),
    }
}

fn total(page: &mut Page, methods: &[&Method], detail: Detail) {
    let all = Columns::of(methods.iter().copied(), detail);
    let apart: Vec<Count> =
        methods.iter().map(|&method| Columns::of([method], detail).combinations()).collect();
    let levels = [
        (all.longest().into(), "every value once", "each", String::new()),
        (
            apart.iter().copied().sum(),
            "every combination within each method",
            "method",
            working(&apart, " + "),
        ),
        (all.combinations(), "every combination across the methods", "all", factors(&all)),
    ];
    let row = |(tests, level, cases, working): (Count, &str, &str, String)| {
        vec![
            (PLAIN, level.to_owned()),
            (BOLD, count(tests, "test")),
            (DIM, format!("--cases {cases}")),
            (DIM, working),
        ]
    };
    page.grid(0, levels.map(row).to_vec());
    let found = |kind| {
        methods.iter().flat_map(|method| &method.findings).filter(|finding| finding.kind == kind).count()
    };
    let [gaps, overlaps] = [FindingKind::Gap, FindingKind::Overlap].map(found);
    if gaps + overlaps > 0 {
        let kinds = [(gaps, "gap"), (overlaps, "overlap")].into_iter().filter(|(found, _)| *found > 0);
        let kinds = kinds.map(|(found, kind)| count(found, kind)).join(" and ");
        page.line([(YELLOW, format!("{kinds} to look at"))]);
    }
}

fn factors(columns: &Columns) -> String {
    working(&columns.values().values().map(|values| values.len().into()).collect_vec(), " × ")
}

fn working(terms: &[Count], operator: &str) -> String {
    let shown = terms.iter().take(MOST_TERMS).map(Count::to_string);
    let terms: Vec<_> = shown.chain((terms.len() > MOST_TERMS).then(|| "…".to_owned())).collect();
    if terms.len() > 1 { terms.join(operator) } else { String::new() }
}

pub(super) fn print_csv(methods: &[Method], detail: Detail) -> Result<(), Failure> {
    let mut rows = vec![["method", "input", "class", "value"].map(str::to_owned).to_vec()];
    for method in methods {
        for input in &method.inputs {
            for class in &input.classes {
                let start = [&method.name, &input.name, &class.label].map(|text| format::text_cell(text));
                let row = |value| [&start[..], &[format::value_cell(&value)]].concat();
                rows.extend(class.values(detail).into_iter().map(row));
            }
        }
    }
    format::print_csv(rows)
}
