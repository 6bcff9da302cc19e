//! A parsed Ruby file, and helpers for reading its tree.

use std::cell::RefCell;

use tree_sitter::{Node, Parser, Tree};

use crate::span::Span;

pub(super) const METHODS: [&str; 2] = ["method", "singleton_method"];
pub(super) const CLASSES: [&str; 2] = ["class", "module"];
pub(super) const BLOCKS: [&str; 2] = ["block", "do_block"];
const EXAMPLES: [&str; 8] = ["it", "its", "xit", "specify", "example", "scenario", "test", "should"];
const GROUPS: [&str; 4] = ["describe", "context", "feature", "xdescribe"];

pub(crate) struct Syntax<'a> {
    pub(super) source: &'a str,
    pub(super) tree: Tree,
    /// Each line's text, and the byte at which it begins.
    pub(super) lines: Vec<(usize, &'a str)>,
}

impl<'a> Syntax<'a> {
    pub(crate) fn parse(source: &'a str) -> Self {
        thread_local! {
            /// A parser is kept, since it reuses its memory and a map parses every loaded file.
            static PARSER: RefCell<Parser> = {
                let mut parser = Parser::new();
                parser.set_language(&tree_sitter_ruby::LANGUAGE.into()).expect("a grammar of this version");
                parser.into()
            };
        }
        let tree = PARSER.with_borrow_mut(|parser| parser.parse(source, None));
        let tree = tree.expect("a parser with a language and no deadline");
        let lines = source
            .split_inclusive('\n')
            .scan(0, |next, text| Some((std::mem::replace(next, *next + text.len()), text)));
        Self { source, tree, lines: lines.collect() }
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.tree.root_node().has_error()
    }

    pub(crate) fn has_tests(&self) -> bool {
        self.holds_tests(self.tree.root_node())
    }

    pub(crate) fn line(&self, line: u32) -> &'a str {
        self.lines.get(line as usize - 1).map_or("", |(_, text)| text)
    }

    /// The names that the file defines, without the modules that only enclose other classes. Returns `None`
    /// if the file does anything but define classes, modules and constants.
    pub(crate) fn definitions(&self) -> Option<Vec<&'a str>> {
        let (mut names, mut statements) = (Vec::new(), children(self.tree.root_node()));
        while let Some(statement) = statements.pop() {
            let inner = statement.child_by_field_name("body").map(children).unwrap_or_default();
            let is_class = |node: &Node<'_>| CLASSES.contains(&node.kind());
            match statement.kind() {
                "comment" => {}
                "call" if self.is_require(statement) => {}
                "module" | "class"
                    if inner.iter().any(is_class)
                        && inner.iter().all(|node| is_class(node) || node.is_extra()) =>
                {
                    statements.extend(inner);
                }
                _ => names.push(self.defined_constant(statement)?),
            }
        }
        Some(names)
    }

    pub(super) fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |field| self.text(field))
    }

    pub(super) fn defined_constant(&self, node: Node<'_>) -> Option<&'a str> {
        let name = node.child_by_field_name(if CLASSES.contains(&node.kind()) { "name" } else { "left" })?;
        self.text(name).rsplit("::").next().filter(|_| matches!(name.kind(), "constant" | "scope_resolution"))
    }

    pub(super) fn is_require(&self, node: Node<'_>) -> bool {
        node.kind() == "call"
            && node.child_by_field_name("receiver").is_none()
            && matches!(self.field(node, "method"), "require" | "require_relative" | "require_dependency")
    }

    /// The name of the file that a `require` loads, with no folder or extension. It is empty if the name is
    /// computed.
    pub(super) fn feature(&self, require: Node<'_>) -> &'a str {
        let strings = descendants(require).filter(|node| node.kind() == "string_content");
        let path = strings.min_by_key(Node::start_byte).map_or("", |string| self.text(string));
        crate::layout::name(path).trim_end_matches(".rb")
    }

    pub(super) fn is_test(&self, node: Node<'_>) -> bool {
        match node.kind() {
            "method" => self.field(node, "name").starts_with("test"),
            "call" => {
                node.child_by_field_name("receiver").is_none()
                    && EXAMPLES.contains(&self.field(node, "method"))
            }
            _ => false,
        }
    }

    pub(super) fn holds_tests(&self, node: Node<'_>) -> bool {
        descendants(node).any(|node| self.is_test(node) || GROUPS.contains(&self.field(node, "method")))
    }
}

pub(super) fn span(node: Node<'_>) -> Span {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

/// Whether Ruby's coverage shows calls of `method`. It shows none for a method that is empty or endless.
pub(super) fn is_countable(method: Node<'_>) -> bool {
    method.child_by_field_name("body").is_some_and(|body| body.kind() == "body_statement")
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// `node` itself, and then every named node below it.
pub(super) fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut waiting = vec![node];
    std::iter::from_fn(move || {
        let node = waiting.pop()?;
        waiting.extend(children(node));
        Some(node)
    })
}
