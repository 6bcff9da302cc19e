//! The methods and blocks of a file: what each calls, and whether it memoizes a result for later callers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::tree::{BLOCKS, METHODS, Syntax, children, descendants, is_countable, span};
use crate::span::Span;

const VARIABLES: [&str; 3] = ["instance_variable", "class_variable", "global_variable"];
/// Methods whose argument outlives the call, and is used later with no trace in the calling scope.
const DEFINERS: [&str; 9] = [
    "define_method",
    "define_singleton_method",
    "const_set",
    "class_eval",
    "module_eval",
    "instance_variable_set",
    "class_variable_set",
    "alias_method",
    "thread_variable_set",
];
const CACHE_WORDS: [&str; 4] = ["cache", "memo", "once", "compute_if"];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub(crate) kind: ScopeKind,
    pub(crate) span: Span,
    pub(crate) calls: BTreeSet<String>,
    /// Whether the line counts show which segments enter the scope.
    pub(crate) is_countable: bool,
    #[serde(rename = "keepers", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) memoizers: Vec<Memoizer>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ScopeKind {
    Method(String),
    /// A block outside any method.
    Block,
    /// All that runs as the file is loaded.
    File,
}

/// Code whose result may outlast the test that ran it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Memoizer {
    pub(crate) span: Span,
    pub(crate) calls: BTreeSet<String>,
    #[serde(rename = "keeping")]
    pub(crate) memo_kind: MemoKind,
}

/// How later code gets at a memoized result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum MemoKind {
    /// Whoever uses the result enters the scope, as with `||=`.
    Guarded,
    /// The code that uses the result leaves no trace in the scope.
    Hidden,
    /// The result is in an object, which matters if the object is older than the test.
    InObject,
}

impl Syntax<'_> {
    pub(crate) fn scopes(&self) -> Vec<Scope> {
        let root = self.tree.root_node();
        let (mut scopes, mut calls, mut waiting) = (Vec::new(), BTreeSet::new(), vec![(root, false)]);
        while let Some((node, is_static)) = waiting.pop() {
            let is_method = METHODS.contains(&node.kind());
            // A block that holds tests or methods only declares them.
            let is_block = BLOCKS.contains(&node.kind())
                && !descendants(node).any(|inner| METHODS.contains(&inner.kind()) || self.is_test(inner));
            if is_method || is_block {
                scopes.push(self.scope(node, is_static || node.kind() == "singleton_method"));
            }
            if !is_method && !is_block {
                calls.extend(self.callee(node).map(str::to_owned));
                let is_static = match node.kind() {
                    "singleton_class" => true,
                    "module" => {
                        ["module_function", "extend self"].iter().any(|sign| self.text(node).contains(sign))
                    }
                    "class" => self.text(node).contains("include Singleton"),
                    _ => is_static,
                };
                waiting.extend(children(node).into_iter().map(|child| (child, is_static)));
            }
        }
        scopes.push(Scope {
            kind: ScopeKind::File,
            span: span(root),
            calls,
            is_countable: true,
            memoizers: Vec::new(),
        });
        scopes
    }

    /// Describes the method or block `node`. `is_static` says that its instance variables last as long as the
    /// process.
    fn scope(&self, node: Node<'_>, is_static: bool) -> Scope {
        let name = self.field(node, "name");
        let memoizer =
            |part: Node<'_>, memo_kind| Memoizer { span: span(part), calls: self.calls(part), memo_kind };
        let conditions: Vec<&str> = descendants(node).filter_map(|inner| self.condition(inner)).collect();

        let (mut memoizers, mut whole) = (Vec::new(), Vec::new());
        if self.is_wrapped_in_memo(node, name) {
            whole.push(MemoKind::Hidden);
        }
        for inner in descendants(node) {
            if let Some(store) = self.store(inner) {
                let is_lasting = match store.kind() {
                    "instance_variable" => is_static,
                    kind => {
                        matches!(kind, "class_variable" | "global_variable" | "constant" | "scope_resolution")
                    }
                };
                let is_local =
                    inner.child_by_field_name("left").is_some_and(|left| left.kind() == "identifier");
                if is_local && !name.is_empty() {
                    continue;
                } else if self.field(inner, "operator") == "||=" {
                    memoizers.push(memoizer(inner, MemoKind::Guarded));
                } else if name != "initialize"
                    && conditions.iter().any(|text| text.contains(self.text(store)))
                {
                    whole.push(MemoKind::Guarded);
                } else if is_lasting {
                    whole.push(MemoKind::Hidden);
                } else if name != "initialize" && store.kind() == "instance_variable" {
                    whole.push(MemoKind::InObject);
                }
            } else if let Some(callee) = self.callee(inner).filter(|_| inner.kind() == "call") {
                let words = format!("{} {callee}", self.field(inner, "receiver")).to_lowercase();
                let has_block = inner.child_by_field_name("block").is_some();
                if DEFINERS.contains(&callee) || has_block && words == "hash new" {
                    memoizers.push(memoizer(inner, MemoKind::Hidden));
                } else if has_block && CACHE_WORDS.iter().any(|word| words.contains(word)) {
                    memoizers.push(memoizer(inner, MemoKind::Guarded));
                }
            }
        }
        let ways = [MemoKind::Guarded, MemoKind::Hidden, MemoKind::InObject].into_iter();
        memoizers.extend(ways.filter(|way| whole.contains(way)).map(|way| memoizer(node, way)));
        let kind = if name.is_empty() { ScopeKind::Block } else { ScopeKind::Method(name.to_owned()) };
        let is_countable = name.is_empty() || is_countable(node);
        Scope { kind, span: span(node), calls: self.calls(node), is_countable, memoizers }
    }

    /// The text of the condition that decides whether the rest of `node` runs.
    fn condition(&self, node: Node<'_>) -> Option<&str> {
        let part = match node.kind() {
            "binary" if matches!(self.field(node, "operator"), "||" | "or" | "&&" | "and") => "left",
            "call" if self.field(node, "method") == "fetch" => "receiver",
            "case" => "value",
            _ => "condition",
        };
        node.child_by_field_name(part).map(|condition| self.text(condition))
    }

    /// Whether the method or block is memoized from outside, as by `memoize :name` or `Hash.new { … }`. A
    /// caller who gets the memoized result runs none of its lines.
    fn is_wrapped_in_memo(&self, node: Node<'_>, name: &str) -> bool {
        if name.is_empty() {
            let call = node.parent().map(|call| (self.field(call, "receiver"), self.field(call, "method")));
            return call.is_some_and(|(receiver, callee)| {
                receiver.ends_with("Hash") || CACHE_WORDS.iter().any(|word| callee.contains(word))
            });
        }
        let lines =
            crate::layout::mentions(if self.source.contains("memo") { self.source } else { "" }, name);
        lines
            .map(|(_, text)| text.split_whitespace())
            .any(|words| words.take(2).any(|word| word.starts_with("memo")))
    }

    /// The variable, constant or attribute that the node puts something in.
    fn store<'tree>(&self, node: Node<'tree>) -> Option<Node<'tree>> {
        let adds =
            matches!(self.field(node, "method"), "push" | "store" | "merge!" | "update" | "concat" | "add");
        let mut store = match node.kind() {
            "assignment" | "operator_assignment" => node.child_by_field_name("left")?,
            "binary" if self.field(node, "operator") == "<<" => node.child_by_field_name("left")?,
            "call" if adds => node.child_by_field_name("receiver")?,
            _ => return None,
        };
        while let Some(holder) = store.child_by_field_name("object").or(store.child_by_field_name("receiver"))
        {
            if holder.kind() == "self" {
                return store.child_by_field_name("method").or(Some(store));
            }
            store = holder;
        }
        let is_assigned = node.kind().ends_with("assignment");
        (is_assigned || VARIABLES.contains(&store.kind()) || store.kind() == "constant").then_some(store)
    }

    fn calls(&self, node: Node<'_>) -> BTreeSet<String> {
        let own_name = node.child_by_field_name("name");
        let callees =
            descendants(node).filter(|inner| Some(*inner) != own_name).filter_map(|inner| self.callee(inner));
        callees.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// The name of the method that `node` calls. A local variable looks like a call, which errs on the safe
    /// side.
    fn callee(&self, node: Node<'_>) -> Option<&str> {
        match node.kind() {
            "identifier" => Some(self.text(node)),
            "call" => {
                Some(self.field(node, "method")).map(|name| if name.is_empty() { "call" } else { name })
            }
            "simple_symbol" => self.text(node).get(1..),
            "super" | "yield" => Some(node.kind()),
            "element_reference" => Some("[]"),
            "binary" => Some(self.field(node, "operator")),
            _ => None,
        }
    }
}
