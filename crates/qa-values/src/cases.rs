//! Combines inputs' values into test cases.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{Count, Detail, Method, Value};

/// The values to try for some methods. A parameter of one name is one column, with every method's values.
#[derive(Debug)]
pub struct Columns(IndexMap<String, Vec<Value>>);

impl Columns {
    pub fn of<'a>(methods: impl IntoIterator<Item = &'a Method>, detail: Detail) -> Self {
        let mut columns: IndexMap<String, Vec<Value>> = IndexMap::new();
        for input in methods.into_iter().flat_map(|method| &method.inputs) {
            columns.entry(input.name.clone()).or_default().extend(input.values(detail));
        }
        for values in columns.values_mut() {
            *values = values.drain(..).unique().sorted_by_key(Value::sort_key).collect();
        }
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
        self.0.values().multi_cartesian_product().filter(|row| !row.is_empty())
    }
}
