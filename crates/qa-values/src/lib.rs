//! Finds the input values that Ruby methods tell apart. The crate reads source text, runs none of it, and
//! does no I/O.
//!
//! `outline` finds the methods and constants, `reader` turns a method's body into conditions on its
//! parameters, `input` divides each parameter's values into classes, and `finding` looks for values that
//! no branch takes or that two claim.

mod cases;
mod condition;
mod count;
mod finding;
mod input;
mod interval;
mod literal;
mod method;
mod number;
mod outline;
mod reader;
mod source;
#[cfg(test)]
mod tests;
mod untried;
mod value;

pub use cases::Columns;
pub use count::Count;
pub use finding::{Finding, FindingKind};
pub use input::{Class, Detail, Input};
pub use method::{Method, methods};
pub use number::Number;
pub use source::{Error, Excerpt, Source};
pub use untried::{Slots, Untried, UntriedKind};
pub use value::Value;
