//! Combines inputs' values into test cases.

use indexmap::{IndexMap, IndexSet};

use crate::{Count, Detail, Method, Value, input};

/// The values to try for some methods. A parameter of one name is one column, with every method's values.
#[derive(Debug)]
pub struct Columns(IndexMap<String, Vec<Value>>);

impl Columns {
    pub fn of<'a>(methods: impl IntoIterator<Item = &'a Method>, detail: Detail) -> Self {
        let mut columns: IndexMap<String, IndexSet<Value>> = IndexMap::new();
        for input in methods.into_iter().flat_map(|method| &method.inputs) {
            columns.entry(input.name.clone()).or_default().extend(input.values(detail));
        }
        let mut columns: IndexMap<_, _> =
            columns.into_iter().map(|(name, values)| (name, Vec::from_iter(values))).collect();
        columns.values_mut().for_each(|values| input::sort(values));
        Self(columns)
    }

    pub fn values(&self) -> &IndexMap<String, Vec<Value>> {
        &self.0
    }

    /// How many rows it takes to use every value once.
    pub fn longest(&self) -> usize {
        self.0.values().map(Vec::len).max().unwrap_or(0)
    }

    pub fn combinations(&self) -> Count {
        if self.0.is_empty() {
            0.into()
        } else {
            self.0.values().map(|values| Count::from(values.len())).product()
        }
    }

    /// Rows that use every value at least once. The shorter columns start again.
    pub fn each_value(&self) -> impl Iterator<Item = Vec<&Value>> {
        (0..self.longest()).map(|row| self.0.values().map(|values| &values[row % values.len()]).collect())
    }

    /// A row for every combination of values. The last column changes fastest.
    pub fn each_combination(&self) -> impl Iterator<Item = Vec<&Value>> {
        (0..).map_while(|mut rest: usize| {
            let mut row = Vec::new();
            for values in self.0.values().rev() {
                row.push(&values[rest % values.len()]);
                rest /= values.len();
            }
            row.reverse();
            (rest == 0 && !row.is_empty()).then_some(row)
        })
    }
}
