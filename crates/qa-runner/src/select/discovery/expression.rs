//! Works out the paths that a Rakefile or a runner script spells, without running it.

use std::collections::HashMap;
use std::path::Path;

use tree_sitter::Node;

use super::source::{Call, Source, children, descendants};
use crate::select::files::relative;
use crate::select::globs::{self, Globs};

/// An expression that nests deeper than this has no value, which keeps the stack small.
const MAX_DEPTH: u32 = 40;
/// The methods whose result names the same files as their receiver.
const NEUTRAL_METHODS: [&str; 8] = ["sort", "to_a", "to_s", "uniq", "freeze", "flatten", "shuffle", "dup"];

#[derive(Clone)]
enum Value {
    Text(String),
    List(Vec<String>),
}

impl Value {
    fn into_list(self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text],
            Self::List(list) => list,
        }
    }
}

/// Evaluates literals, variables, `File`'s path methods and globs. Any other expression has no value.
#[derive(Clone)]
pub(super) struct Evaluator<'a> {
    pub(super) source: &'a Source,
    pub(super) project: &'a Path,
    variables: HashMap<&'a str, Value>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(source: &'a Source, project: &'a Path) -> Self {
        Self { source, project, variables: HashMap::new() }
    }

    pub(super) fn bind(&mut self, name: &'a str, text: String) {
        self.variables.insert(name, Value::Text(text));
    }

    /// Takes in a statement's effect on variables. One that it may change in any way but a plain assignment
    /// loses its value.
    pub(super) fn follow(&mut self, statement: Node<'_>) {
        let source = self.source;
        let part = |node: Node<'_>, name| node.child_by_field_name(name).map(|part| source.text(part));
        if statement.kind() == "assignment"
            && let Some(name) = part(statement, "left")
            && let Some(value) = statement.child_by_field_name("right").and_then(|right| self.value(right, 0))
        {
            self.variables.insert(name, value);
            return;
        }
        for node in descendants(statement, |node| node.child_by_field_name("block").is_none()) {
            let is_change = match source.call(node) {
                Some(call) => !NEUTRAL_METHODS.contains(&call.name) && call.name != "each",
                None => node.kind().ends_with("assignment") || part(node, "operator") == Some("<<"),
            };
            if let Some(name) = part(node, "left").or(part(node, "receiver")).filter(|_| is_change) {
                self.variables.remove(name);
            }
        }
    }

    pub(super) fn text(&self, node: Node<'_>) -> Option<String> {
        self.text_at(node, 0)
    }

    pub(super) fn list(&self, node: Node<'_>) -> Option<Vec<String>> {
        self.value(node, 0).map(Value::into_list)
    }

    /// The paths that any of the glob `patterns` match, relative to the project.
    pub(super) fn glob(&self, patterns: Vec<String>) -> Option<Vec<String>> {
        let matches = patterns.iter().map(|pattern| globs::expand(pattern, self.project).ok());
        Some(matches.collect::<Option<Vec<_>>>()?.concat())
    }

    fn text_at(&self, node: Node<'_>, depth: u32) -> Option<String> {
        match self.value(node, depth)? {
            Value::Text(text) => Some(text),
            Value::List(_) => None,
        }
    }

    fn list_of(&self, nodes: &[Node<'_>], depth: u32) -> Option<Vec<String>> {
        let lists = nodes.iter().map(|node| self.value(*node, depth).map(Value::into_list));
        Some(lists.collect::<Option<Vec<_>>>()?.concat())
    }

    fn value(&self, node: Node<'_>, depth: u32) -> Option<Value> {
        let depth = Some(depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        let (text, parts) = (self.source.text(node), children(node));
        let own_path = || self.project.join(&self.source.file);
        Some(match node.kind() {
            _ if text == "__FILE__" => Value::Text(own_path().to_str()?.to_owned()),
            _ if text == "__dir__" => Value::Text(own_path().parent()?.to_str()?.to_owned()),
            "identifier" | "constant" => self.variables.get(text)?.clone(),
            "string_content" | "hash_key_symbol" => Value::Text(text.to_owned()),
            "simple_symbol" => Value::Text(text[1..].to_owned()),
            "string" | "bare_string" | "bare_symbol" | "delimited_symbol" => {
                Value::Text(parts.iter().map(|part| self.text_at(*part, depth)).collect::<Option<_>>()?)
            }
            "interpolation" | "parenthesized_statements" | "splat_argument" if parts.len() == 1 => {
                self.value(parts[0], depth)?
            }
            "array" | "string_array" | "symbol_array" | "right_assignment_list" => {
                Value::List(self.list_of(&parts, depth)?)
            }
            "element_reference" if is_globber(self.source.text(*parts.first()?)) => {
                Value::List(self.glob(self.list_of(&parts[1..], depth)?)?)
            }
            "binary" => {
                let operator = self.source.text(node.child_by_field_name("operator")?);
                match (self.value(*parts.first()?, depth)?, operator, self.value(*parts.get(1)?, depth)?) {
                    (Value::Text(left), "+", Value::Text(right)) => Value::Text(left + &right),
                    (Value::List(left), "+" | "|", Value::List(right)) => Value::List([left, right].concat()),
                    (Value::List(left), "-", Value::List(right)) => {
                        let clean = |path: &String| relative(Path::new(path), self.project);
                        let right: Vec<String> = right.iter().map(clean).collect();
                        Value::List(left.into_iter().filter(|path| !right.contains(&clean(path))).collect())
                    }
                    _ => return None,
                }
            }
            _ => self.result(&self.source.call(node).filter(|call| call.block.is_none())?, depth)?,
        })
    }

    /// The items that a call gives to its block, one by one.
    pub(super) fn items(&self, call: &Call<'_>) -> Option<Vec<String>> {
        match (call.receiver_text, call.name) {
            ("Dir", "glob") => self.result(call, 0).map(Value::into_list),
            (_, "each" | "map" | "all?") => self.list(call.receiver?),
            _ => None,
        }
    }

    fn result(&self, call: &Call<'_>, depth: u32) -> Option<Value> {
        let arguments = self.list_of(&call.arguments, depth)?;
        let absolute =
            |path: &Path| Some(self.project.join(relative(path, self.project)).to_str()?.to_owned());
        Some(match (call.receiver_text, call.name, &arguments[..]) {
            ("File", "join", parts) => Value::Text(parts.join("/")),
            ("File", "dirname", [path]) => Value::Text(absolute(&Path::new(path).join(".."))?),
            ("File", "expand_path" | "realpath" | "absolute_path", [path, base @ ..]) => {
                Value::Text(absolute(&Path::new(base.first().map_or("", String::as_str)).join(path))?)
            }
            ("Dir", "pwd", []) => Value::Text(self.project.to_str()?.to_owned()),
            (receiver, "glob" | "new", _) if is_globber(receiver) => Value::List(self.glob(arguments)?),
            (_, name, []) if NEUTRAL_METHODS.contains(&name) => self.value(call.receiver?, depth)?,
            (_, "exclude", _) => {
                let excluded = Globs::exact(arguments).ok()?;
                let mut files = self.value(call.receiver?, depth)?.into_list();
                files.retain(|file| !excluded.matches(file));
                Value::List(files)
            }
            _ => return None,
        })
    }
}

fn is_globber(name: &str) -> bool {
    matches!(name.trim_start_matches("::"), "Dir" | "FileList" | "Rake::FileList")
}
