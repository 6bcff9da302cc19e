//! Parses as much of Ruby's structure as it takes to tell what a line belongs to.

mod context;
mod difference;
mod scope;
mod tree;

pub(crate) use context::{LineContext, Method};
pub(crate) use scope::{MemoKind, Memoizer, Scope, ScopeKind};
pub(crate) use tree::Syntax;
