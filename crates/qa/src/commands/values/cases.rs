//! `--cases`: rows of inputs, with a column to fill in.

use std::iter;

use clap::ValueEnum;
use indexmap::IndexMap;
use qa_command::Failure;
use qa_report::{DIM, PLAIN, Page};
use qa_values::{Columns, Count, Detail, Method, Value};

use super::format::{self, NOTHING_TO_TRY, ValuesFormat};
use super::report;
use crate::output::{Print, print_json};

const MOST_ROWS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Cases {
    /// Every value once
    Each,
    /// Every combination within each method
    Method,
    /// Every combination across the methods
    All,
}

/// The cases of one method, or of all together.
struct Group<'a> {
    method: Option<&'a Method>,
    columns: Columns,
}

type Row = IndexMap<String, Value>;

impl Cases {
    pub(crate) fn print(
        self,
        methods: &[Method],
        detail: Detail,
        format: ValuesFormat,
    ) -> Result<(), Failure> {
        let all = Columns::of(methods, detail);
        // A parameter may have either name.
        let free = |name: &str| {
            iter::successors(Some(name.to_owned()), |name| Some(format!("{name}_")))
                .find(|name| !all.values().contains_key(name))
                .unwrap_or_default()
        };
        let (method_heading, expected) = (free("method"), free("expected"));
        let headings =
            (self == Self::Method).then_some(&method_heading).into_iter().chain(all.values().keys());
        let headings: Vec<_> = headings.chain([&expected]).cloned().collect();
        if all.values().is_empty() {
            return Err(Failure::usage(NOTHING_TO_TRY));
        }
        let groups = match self {
            Self::Method => {
                let tested = methods.iter().filter(|method| !method.inputs.is_empty());
                tested
                    .map(|method| Group { method: Some(method), columns: Columns::of([method], detail) })
                    .collect()
            }
            _ => vec![Group { method: None, columns: all }],
        };
        self.refuse_too_many(&groups)?;
        let named = |group: &Group<'_>| {
            group.method.map(|method| (method_heading.clone(), Value::String(method.name.clone())))
        };
        let rows = groups.iter().flat_map(|group| {
            self.rows(group).into_iter().map(|row| Row::from_iter(named(group).into_iter().chain(row)))
        });
        match format {
            ValuesFormat::Text => self.print_tables(&groups, &expected),
            ValuesFormat::Json => print_json(
                &rows
                    .map(|row| row.into_iter().chain([(expected.clone(), Value::Nil)]).collect())
                    .collect::<Vec<Row>>(),
            ),
            ValuesFormat::Csv => {
                let cells = |row: Row| {
                    headings
                        .iter()
                        .map(|name| row.get(name).map(format::value_cell).unwrap_or_default())
                        .collect()
                };
                format::print_csv(iter::once(headings.clone()).chain(rows.map(cells)))
            }
        }
    }

    fn refuse_too_many(self, groups: &[Group<'_>]) -> Result<(), Failure> {
        let size = |group: &Group<'_>| {
            if self == Self::Each { group.columns.longest().into() } else { group.columns.combinations() }
        };
        let rows: Count = groups.iter().map(size).sum();
        let advice = match self {
            Self::Each => "Name fewer files.",
            Self::Method => "Try `--cases each`, or fewer files.",
            Self::All => "Try `--cases method` or `--cases each`.",
        };
        if rows.is_over(MOST_ROWS) {
            return Err(Failure::usage(format!(
                "that would be {rows} cases, and qa prints at most {MOST_ROWS}. {advice}"
            )));
        }
        Ok(())
    }

    fn rows(self, Group { columns, .. }: &Group<'_>) -> Vec<Row> {
        let row =
            |values: Vec<&Value>| columns.values().keys().cloned().zip(values.into_iter().cloned()).collect();
        if self == Self::Each {
            columns.each_value().map(row).collect()
        } else {
            columns.each_combination().map(row).collect()
        }
    }

    fn print_tables(self, groups: &[Group<'_>], expected: &String) -> Result<(), Failure> {
        let mut page = Page::new();
        for group in groups {
            if let Some(method) = group.method {
                report::title(&mut page, method);
            }
            let headings =
                group.columns.values().keys().chain([expected]).map(|name| (DIM, name.clone())).collect();
            let cells = |row: Row| row.values().map(|value| (PLAIN, value.to_string())).collect();
            let rows = iter::once(headings).chain(self.rows(group).into_iter().map(cells));
            page.grid(if group.method.is_some() { 2 } else { 0 }, rows.collect());
        }
        page.print()
    }
}
