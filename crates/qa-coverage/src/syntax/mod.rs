//! As much of Ruby's structure as it takes to tell what a line belongs to.

mod difference;
mod scope;
mod site;

pub(crate) use scope::{Keeper, Keeping, Scope, ScopeKind};
pub(crate) use site::{Method, Site};
use tree_sitter::{Node, Parser, Tree};

use crate::Span;

const METHODS: [&str; 2] = ["method", "singleton_method"];
const CLASSES: [&str; 2] = ["class", "module"];
const BLOCKS: [&str; 2] = ["block", "do_block"];
const EXAMPLES: [&str; 8] = ["it", "its", "xit", "specify", "example", "scenario", "test", "should"];
const GROUPS: [&str; 4] = ["describe", "context", "feature", "xdescribe"];

pub(crate) struct Syntax<'a> {
    source: &'a str,
    tree: Tree,
    /// Each line's text, and the byte at which it begins.
    lines: Vec<(usize, &'a str)>,
}

impl<'a> Syntax<'a> {
    pub(crate) fn parse(source: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_ruby::LANGUAGE.into()).expect("a grammar of this version");
        let tree = parser.parse(source, None).expect("a parser with a language and no deadline");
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

    /// What the file defines, without the modules that only enclose other classes.
    /// None if it does anything but define classes, modules and constants.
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

    fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |field| self.text(field))
    }

    fn defined_constant(&self, node: Node<'_>) -> Option<&'a str> {
        let name = node.child_by_field_name(if CLASSES.contains(&node.kind()) { "name" } else { "left" })?;
        self.text(name).rsplit("::").next().filter(|_| matches!(name.kind(), "constant" | "scope_resolution"))
    }

    fn is_require(&self, node: Node<'_>) -> bool {
        node.kind() == "call"
            && node.child_by_field_name("receiver").is_none()
            && matches!(self.field(node, "method"), "require" | "require_relative" | "require_dependency")
    }

    /// The name of the file that a `require` loads, with no folder or extension. Empty if it is worked out.
    fn feature(&self, require: Node<'_>) -> &'a str {
        let strings = descendants(require).filter(|node| node.kind() == "string_content");
        let path = strings.min_by_key(Node::start_byte).map_or("", |string| self.text(string));
        crate::layout::name(path).trim_end_matches(".rb")
    }

    fn is_test(&self, node: Node<'_>) -> bool {
        match node.kind() {
            "method" => self.field(node, "name").starts_with("test"),
            "call" => {
                node.child_by_field_name("receiver").is_none()
                    && EXAMPLES.contains(&self.field(node, "method"))
            }
            _ => false,
        }
    }

    fn holds_tests(&self, node: Node<'_>) -> bool {
        descendants(node).any(|node| self.is_test(node) || GROUPS.contains(&self.field(node, "method")))
    }
}

fn span(node: Node<'_>) -> Span {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

/// Ruby counts no call of a method that is empty or endless.
fn is_countable(method: Node<'_>) -> bool {
    method.child_by_field_name("body").is_some_and(|body| body.kind() == "body_statement")
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The node itself comes first.
fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut waiting = vec![node];
    std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(children(*node))))
}
