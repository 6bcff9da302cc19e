//! Finds what a line is part of. Ruby counts one line of each statement, so the other lines must borrow its
//! count.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::tree::{CLASSES, METHODS, Syntax, descendants, is_countable, span};
use crate::span::Span;

/// The kinds of node whose children are statements.
const BODIES: [&str; 8] =
    ["program", "body_statement", "block_body", "then", "else", "do", "begin", "ensure"];
const NOT_STATEMENTS: [&str; 5] = ["rescue", "else", "ensure", "heredoc_body", "comment"];
const MAGIC_COMMENTS: [&str; 5] =
    ["frozen_string_literal", "frozen-string-literal", "coding", "shareable_constant_value", "warn_indent"];

/// The statement, method, test and class around one line.
#[derive(Default)]
pub(crate) struct LineContext<'a> {
    /// The spans whose counts stand in for the line's, narrowest first. Whatever reaches the line runs a line
    /// of each span, if Ruby counts any.
    pub(crate) proxies: Vec<Span>,
    pub(crate) method: Option<Method<'a>>,
    /// The test that the line is in.
    pub(crate) test: Option<Span>,
    /// The innermost class or module, and the constant that the statement sets.
    pub(crate) class: Option<&'a str>,
    pub(crate) constant: Option<&'a str>,
    /// The name of the required file, if the line is in a `require`.
    pub(crate) feature: Option<&'a str>,
    /// The line affects only its own test file: it is a magic comment, or part of a class or group of tests.
    pub(crate) is_file_local: bool,
}

pub(crate) struct Method<'a> {
    pub(crate) name: &'a str,
    /// The names of the classes around the method, and its receiver.
    pub(crate) owner: Vec<&'a str>,
    pub(crate) parameters: &'a str,
    pub(crate) span: Span,
    pub(crate) is_countable: bool,
    pub(crate) identifiers: BTreeSet<&'a str>,
    pub(crate) locals: BTreeSet<&'a str>,
}

impl<'a> Syntax<'a> {
    /// The context of `line`, or `None` for a blank line or a comment.
    pub(crate) fn context(&self, line: u32) -> Option<LineContext<'a>> {
        let (start, text) = *self.lines.get(line as usize - 1)?;
        let root = self.tree.root_node();
        let at = |byte: usize| root.descendant_for_byte_range(byte, byte + 1).unwrap_or(root);
        let is_blank = text.trim().is_empty();
        let first = start + if is_blank { 0 } else { text.len() - text.trim_start().len() };
        let opening = at(first);
        if opening.kind() == "comment" {
            let is_heading = self.lines[..line as usize].iter().all(|(_, text)| is_blank_or_comment(text));
            let is_magic = is_heading && MAGIC_COMMENTS.iter().any(|magic| text.contains(magic));
            return is_magic.then(|| LineContext { is_file_local: true, ..LineContext::default() });
        }
        if is_blank
            && !matches!(
                opening.kind(),
                "string_content" | "heredoc_content" | "heredoc_body" | "uninterpreted"
            )
        {
            return None;
        }
        let mut end = (start + text.trim_end().len()).max(first + 1);
        if at(end - 1).kind() == "comment" {
            end = self.source[..at(end - 1).start_byte()].trim_end().len().max(first + 1);
        }
        Some(self.context_of(root.descendant_for_byte_range(first, end).unwrap_or(root), line))
    }

    pub(crate) fn methods(&self) -> Vec<Method<'a>> {
        let methods = descendants(self.tree.root_node()).filter(|node| METHODS.contains(&node.kind()));
        methods.map(|node| self.method(node)).collect()
    }

    fn context_of(&self, cover: Node<'_>, line: u32) -> LineContext<'a> {
        let around: Vec<Node<'_>> = std::iter::successors(Some(cover), Node::parent).collect();
        let method = around.iter().position(|node| METHODS.contains(&node.kind()));
        let bound = around.iter().position(|node| METHODS.contains(&node.kind()) || is_class_body(*node));
        let inner = &around[..bound.unwrap_or(around.len())];
        // Outside methods, only what is within a block can wait until a test runs.
        let is_block = |node: &Node<'_>| matches!(node.kind(), "block" | "do_block");
        let deferred =
            if method.is_some() { inner.len() } else { inner.iter().rposition(is_block).unwrap_or(0) };

        let mut proxies = Vec::new();
        for pair in around.windows(2).take(deferred) {
            let (node, parent) = (pair[0], pair[1]);
            if BODIES.contains(&parent.kind()) && is_statement(node) {
                let beside = |step: fn(&Node<'_>) -> Option<Span>| step(&node);
                proxies.push(span(node));
                proxies.extend(beside(next_statement).into_iter().chain(beside(previous_statement)));
            }
        }
        let method = method.map(|index| around[index]);
        if let Some(method) = method {
            let header = method
                .child_by_field_name("parameters")
                .map_or(*span(method).start(), |list| *span(list).end());
            proxies.push(header + 1..=*span(method).end());
            proxies.retain(|proxy| line > header && *proxy.start() > header);
        }
        let is_group = |node: &Node<'_>| node.kind() != "program" && self.holds_tests(*node);
        let class = around.iter().position(|node| CLASSES.contains(&node.kind()));
        LineContext {
            proxies,
            method: method.map(|method| self.method(method)),
            test: around.iter().find(|node| self.is_test(**node)).map(|test| span(*test)),
            class: class.and_then(|class| self.defined_constant(around[class])),
            constant: inner.iter().rev().find_map(|node| self.defined_constant(*node)),
            is_file_local: around.iter().take(class.map_or(usize::MAX, |class| class + 1)).any(is_group),
            feature: around.iter().find(|node| self.is_require(**node)).map(|node| self.feature(*node)),
        }
    }

    fn method(&self, node: Node<'_>) -> Method<'a> {
        let classes = std::iter::successors(node.parent(), Node::parent).filter(|node| is_class_body(*node));
        let is_identifier = |node: &Node<'_>| node.kind() == "identifier";
        let assigned = descendants(node).filter_map(|node| match node.kind() {
            "assignment" | "operator_assignment" | "for" => {
                node.child_by_field_name("left").or(node.child_by_field_name("pattern"))
            }
            "exception_variable" => Some(node),
            _ => None,
        });
        let assigned = assigned.filter(|left| !matches!(left.kind(), "call" | "element_reference"));
        Method {
            name: self.field(node, "name"),
            owner: classes
                .map(|class| self.field(class, "name"))
                .chain([self.field(node, "object")])
                .collect(),
            parameters: self.field(node, "parameters"),
            span: span(node),
            is_countable: is_countable(node),
            identifiers: descendants(node).filter(is_identifier).map(|node| self.text(node)).collect(),
            locals: assigned
                .flat_map(descendants)
                .filter(is_identifier)
                .map(|node| self.text(node))
                .collect(),
        }
    }
}

fn is_blank_or_comment(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn is_class_body(node: Node<'_>) -> bool {
    CLASSES.contains(&node.kind()) || node.kind() == "singleton_class"
}

fn is_statement(node: Node<'_>) -> bool {
    node.is_named() && !NOT_STATEMENTS.contains(&node.kind())
}

fn next_statement(node: &Node<'_>) -> Option<Span> {
    let mut siblings = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
    siblings.find(|node| is_statement(*node)).map(span)
}

fn previous_statement(node: &Node<'_>) -> Option<Span> {
    let mut siblings = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    siblings.find(|node| is_statement(*node)).map(span)
}
