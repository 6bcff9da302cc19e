//! A Ruby file as a syntax tree, and the signs that it defines tests.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use tree_sitter::{Node, Parser, Tree};

/// No more of a file is read, so that a huge data file costs little.
const MAX_BYTES: u64 = 1 << 20;
/// The methods that open a group of specs.
const GROUP_METHODS: [&str; 4] = ["describe", "context", "feature", "fdescribe"];
/// The methods that define a test from a block.
const TEST_METHODS: [&str; 5] = ["test", "it", "should", "specify", "scenario"];

pub(super) struct Source {
    pub(super) file: String,
    text: String,
    tree: Tree,
}

/// The parts of a method call.
pub(super) struct Call<'a> {
    pub(super) receiver: Option<Node<'a>>,
    /// The receiver's source text with no leading `::`. It is empty if there is no receiver.
    pub(super) receiver_text: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: Vec<Node<'a>>,
    pub(super) block: Option<Node<'a>>,
}

/// The text of a file, which is empty if the file cannot be read.
pub(super) fn read_text(file: &str, project: &Path) -> String {
    let (path, mut bytes) = (project.join(file), Vec::new());
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether any line begins as a test or a group does. This needs no parse, and errs towards yes.
pub(super) fn may_define_tests(text: &str) -> bool {
    text.lines().map(str::trim_start).any(|line| {
        let call = line.trim_start_matches("::").trim_start_matches("RSpec.");
        let is_called = |name: &&str| {
            call.strip_prefix(name)
                .is_some_and(|rest| rest.starts_with([' ', '(']) && !rest.trim_start().starts_with('='))
        };
        line.contains("def test") || GROUP_METHODS.iter().chain(&TEST_METHODS).any(is_called)
    })
}

/// Whether loading a file with this text defines tests for certain.
pub(super) fn defines_tests(file: &str, text: &str) -> bool {
    may_define_tests(text)
        && Source::parse(file, text.to_owned()).is_some_and(|source| source.defines_tests())
}

/// The last part of a path or a feature, with no extension.
pub(super) fn stem(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".rb")
}

/// The stems of all that `files` require or load by name.
pub(super) fn required_stems<'a>(files: impl Iterator<Item = &'a String>, project: &Path) -> HashSet<String> {
    let mut stems = HashSet::new();
    for text in files.map(|file| read_text(file, project)) {
        let lines = text.lines().map(str::trim_start);
        let lines = lines.filter(|line| line.starts_with("require") || line.starts_with("load"));
        let quoted = lines.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
        stems.extend(quoted.map(|path| stem(path).to_owned()));
    }
    stems
}

impl Source {
    pub(super) fn parse(file: &str, text: String) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_ruby::LANGUAGE.into()).ok()?;
        Some(Self { file: file.to_owned(), tree: parser.parse(&text, None)?, text })
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(super) fn text(&self, node: Node<'_>) -> &str {
        &self.text[node.byte_range()]
    }

    pub(super) fn call<'a>(&'a self, node: Node<'a>) -> Option<Call<'a>> {
        let name = node.child_by_field_name("method").filter(|_| node.kind() == "call")?;
        let receiver = node.child_by_field_name("receiver");
        Some(Call {
            receiver,
            receiver_text: receiver.map_or("", |receiver| self.text(receiver).trim_start_matches("::")),
            name: self.text(name),
            arguments: node.child_by_field_name("arguments").map(children).unwrap_or_default(),
            block: node.child_by_field_name("block"),
        })
    }

    /// The calls in `node` that can run when it does, which leaves out those in method definitions.
    pub(super) fn calls<'a>(&'a self, node: Node<'a>) -> impl Iterator<Item = Call<'a>> {
        descendants(node, |node| !is_definition(node)).filter_map(|node| self.call(node))
    }

    /// The name of a block's first parameter.
    pub(super) fn parameter(&self, block: Node<'_>) -> Option<&str> {
        Some(self.text(block.child_by_field_name("parameters")?.named_child(0)?))
    }

    /// Whether loading the file defines tests. Those in a module, a method or shared examples do not count,
    /// since another file must use them.
    fn defines_tests(&self) -> bool {
        let is_shared = |node| {
            self.call(node).is_some_and(|call| call.name.starts_with("shared") || call.name == "included")
        };
        descendants(self.root(), |node| !is_definition(node) && !is_shared(node)).any(|node| {
            let is_group = self.call(node).is_some_and(|call| {
                GROUP_METHODS.contains(&call.name) && ["", "RSpec"].contains(&call.receiver_text)
            });
            is_group && node.child_by_field_name("block").is_some() || self.is_class_with_tests(node)
        })
    }

    fn is_class_with_tests(&self, class: Node<'_>) -> bool {
        let Some(parent) = class.child_by_field_name("superclass") else { return false };
        let names = [class.child_by_field_name("name"), Some(parent)];
        let is_named = names
            .into_iter()
            .flatten()
            .any(|name| ["Test", "Spec", "Case"].iter().any(|word| self.text(name).contains(word)));
        is_named
            && descendants(class, |node| !is_definition(node)).any(|node| match self.call(node) {
                Some(call) => TEST_METHODS.contains(&call.name) && call.block.is_some(),
                None => {
                    node.kind() == "method"
                        && node
                            .child_by_field_name("name")
                            .is_some_and(|name| self.text(name).starts_with("test"))
                }
            })
    }

    /// The first and last line of each method definition and each call with a block, outermost first.
    pub(super) fn block_lines(&self) -> impl Iterator<Item = (u32, u32)> {
        descendants(self.root(), |_| true)
            .filter(|node| node.kind() == "method" || node.child_by_field_name("block").is_some())
            .map(|node| (node.start_position().row as u32 + 1, node.end_position().row as u32 + 1))
    }
}

pub(super) fn is_definition(node: Node<'_>) -> bool {
    matches!(node.kind(), "method" | "singleton_method")
}

/// The named children of a node, without comments.
pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

/// The statements of a block.
pub(super) fn statements(block: Node<'_>) -> Vec<Node<'_>> {
    block.child_by_field_name("body").map(children).unwrap_or_default()
}

/// `node` and what it holds, in the order of the source. Only nodes that `is_entered` accepts are looked into.
pub(super) fn descendants<'a>(
    node: Node<'a>,
    is_entered: impl Fn(Node<'a>) -> bool,
) -> impl Iterator<Item = Node<'a>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if is_entered(node) {
            pending.extend(children(node).into_iter().rev());
        }
        Some(node)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_and_groups_define_tests() {
        for text in [
            "class A < Minitest::Test; def test_a; end; end",
            "module M\n  class ATest < Base\n    test 'a' do\n    end\n  end\nend",
            "RSpec.describe(A) { it { } }",
            "module M\n  describe 'a' do\n  end\nend",
        ] {
            assert!(defines_tests("a.rb", text), "{text}");
        }
    }

    #[test]
    fn helpers_define_none() {
        for text in [
            "class Base < Minitest::Test\n  def setup; end\nend",
            "module Shared\n  def test_a; end\nend",
            "class Server < Base\n  def test_connection; end\nend",
            "shared_examples 'a' do\n  describe 'b' do\n  end\nend",
            "def define\n  describe 'b' do\n  end\nend",
            "TEXT = <<RUBY\ndescribe 'b' do\nend\nRUBY\n",
        ] {
            assert!(!defines_tests("a.rb", text), "{text}");
        }
    }
}
