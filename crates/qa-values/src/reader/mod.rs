//! Reads a method's body into conditions on its parameters.

mod comparisons;
mod decisions;
mod patterns;
mod walk;

pub(crate) use walk::{DeclaredParameter, MethodBody, read};
