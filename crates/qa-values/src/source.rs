//! A parsed Ruby file, and the pieces of its syntax.

use serde::Serialize;
use tree_sitter::{Node, Parser, Tree};

/// The most comparisons that a method may make. Finding overlaps checks each branch against each class.
pub(crate) const MAX_COMPARISONS: usize = 1000;
pub(crate) const MAX_VALUES: usize = 20_000;
/// The deepest nesting that is accepted. Reading is recursive, and must fit the stack.
const MAX_DEPTH: usize = 400;
const MAX_QUOTE_CHARS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{file}:{}: cannot parse this Ruby, near `{}`. If `ruby -c` finds no fault, the syntax is too rare for qa: leave this file out.",
        near.line, near.code
    )]
    Syntax { file: String, near: Excerpt },
    #[error("{file}:{line}: the code is nested more than {MAX_DEPTH} deep. Leave this file out.")]
    TooDeep { file: String, line: usize },
    #[error(
        "{file}:{line}: {method} makes more than {MAX_COMPARISONS} comparisons, or compares with more than \
         {MAX_VALUES} values. Split it, or leave this file out."
    )]
    TooManyComparisons { file: String, line: usize, method: String },
}

/// A piece of the source, on one line and kept short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    pub line: usize,
    pub code: String,
}

pub struct Source {
    name: String,
    text: String,
    tree: Tree,
}

impl Source {
    pub fn parse(name: String, text: &str) -> Result<Self, Error> {
        // Ruby too passes over a byte order mark, and reads CRLF as LF even within a string.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_ruby::LANGUAGE.into()).expect("a grammar of tree-sitter's version");
        let tree = parser.parse(&text, None).expect("a parser with a language and no deadline");
        let source = Self { name, text, tree };
        source.validate().map(|()| source)
    }

    fn validate(&self) -> Result<(), Error> {
        let (mut cursor, mut depth) = (self.tree.walk(), 0);
        loop {
            let (file, node) = (|| self.name.clone(), cursor.node());
            if node.is_error() || node.is_missing() {
                let line = node.start_position().row.min(self.text.lines().count().saturating_sub(1));
                let code = shorten(self.text.lines().nth(line).unwrap_or_default());
                return Err(Error::Syntax { file: file(), near: Excerpt { line: line + 1, code } });
            } else if depth > MAX_DEPTH {
                return Err(Error::TooDeep { file: file(), line: node.start_position().row + 1 });
            } else if cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(());
                }
                depth -= 1;
            }
        }
    }

    pub(crate) fn root(&self) -> Syntax<'_> {
        Syntax { node: self.tree.root_node(), source: self }
    }
}

/// A node of the syntax tree, with access to its text.
#[derive(Clone, Copy)]
pub(crate) struct Syntax<'a> {
    node: Node<'a>,
    source: &'a Source,
}

impl<'a> Syntax<'a> {
    pub(crate) fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub(crate) fn text(self) -> &'a str {
        self.source.text.get(self.node.byte_range()).unwrap_or_default()
    }

    pub(crate) fn file(self) -> &'a str {
        &self.source.name
    }

    pub(crate) fn line(self) -> usize {
        self.node.start_position().row + 1
    }

    pub(crate) fn quote(self) -> Excerpt {
        Excerpt { line: self.line(), code: shorten(self.text()) }
    }

    /// A quote from the start of this node to the end of `last`.
    pub(crate) fn quote_through(self, last: Self) -> Excerpt {
        Excerpt {
            line: self.line(),
            code: shorten(&self.source.text[self.node.start_byte()..last.node.end_byte()]),
        }
    }

    pub(crate) fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    /// The text of the field `name`, which is empty if there is no such field.
    pub(crate) fn field_text(self, name: &str) -> &'a str {
        self.field(name).map_or("", Self::text)
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut cursor = self.node.walk();
        let nodes = self.node.named_children(&mut cursor);
        let nodes = nodes.filter(|node| !matches!(node.kind(), "comment" | "empty_statement"));
        nodes.map(|node| Self { node, ..self }).collect()
    }

    pub(crate) fn arguments(self) -> Vec<Self> {
        self.field("arguments").map(Self::children).unwrap_or_default()
    }

    /// The node without any parentheses around it.
    pub(crate) fn bare(self) -> Self {
        if !matches!(self.kind(), "parenthesized_statements" | "parenthesized_pattern") {
            return self;
        }
        if let [only] = self.children()[..] { only.bare() } else { self }
    }
}

fn shorten(code: &str) -> String {
    let mut characters = code.split_whitespace().flat_map(|word| [" ", word]).flat_map(str::chars).skip(1);
    let start: String = characters.by_ref().take(MAX_QUOTE_CHARS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
