//! The methods, constants and modules that the files define, and which constant a name means.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::source::{Source, Syntax};

const ADDERS: [&str; 11] =
    ["<<", "push", "append", "unshift", "insert", "concat", "add", "store", "update", "merge!", "replace"];

/// The full names of the classes and modules around some code, the innermost last.
pub(crate) type Nesting = Rc<[String]>;

pub(crate) struct Definition<'a> {
    pub(crate) syntax: Syntax<'a>,
    pub(crate) nesting: Nesting,
    /// The name with its owner, as in `Loan#rate` or `Loan.rate`.
    pub(crate) name: String,
}

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(crate) methods: Vec<Definition<'a>>,
    /// The definition of each constant, or `None` for one that is given different values or is added to.
    constants: HashMap<String, Option<(Syntax<'a>, Nesting)>>,
    modules: HashSet<String>,
    parents: HashMap<String, Vec<String>>,
    unresolved_parents: Vec<(String, Syntax<'a>, Nesting)>,
    added_to: Vec<(Syntax<'a>, Nesting)>,
}

/// The classes and modules around a point in the source.
#[derive(Clone, Default)]
struct LexicalScope {
    nesting: Nesting,
    /// The class or module that a `def` here belongs to.
    owner: String,
    is_singleton: bool,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(sources: &'a [Source]) -> Self {
        let mut outline = Self::default();
        sources.iter().for_each(|source| outline.visit(source.root(), &LexicalScope::default()));
        for (child, parent, nesting) in std::mem::take(&mut outline.unresolved_parents) {
            let parent = outline.resolve(parent, &nesting);
            outline.parents.entry(child).or_default().extend(parent);
        }
        for (constant, nesting) in std::mem::take(&mut outline.added_to) {
            let name = outline.resolve(constant, &nesting);
            if let Some(known) = name.and_then(|name| outline.constants.get_mut(&name)) {
                // `<<` only shifts an integer.
                known.take_if(|(value, _)| value.kind() != "integer");
            }
        }
        outline
    }

    fn visit(&mut self, syntax: Syntax<'a>, lexical_scope: &LexicalScope) {
        self.added_to
            .extend(collection_added_to(syntax).map(|constant| (constant, lexical_scope.nesting.clone())));
        let inner = match syntax.kind() {
            "class" | "module" => Some(self.open_module(syntax, lexical_scope)),
            "singleton_class" => Some(lexical_scope.singleton_of(syntax.field_text("value"))),
            "assignment" | "operator_assignment" => self.assign(syntax, lexical_scope),
            "method" => self.define(syntax, lexical_scope),
            "singleton_method" => {
                self.define(syntax, &lexical_scope.singleton_of(syntax.field_text("object")))
            }
            "call" if matches!(syntax.field_text("method"), "include" | "prepend") => {
                let mixins = syntax.arguments().into_iter();
                self.unresolved_parents.extend(
                    mixins.map(|name| (lexical_scope.owner.clone(), name, lexical_scope.nesting.clone())),
                );
                None
            }
            _ => None,
        };
        for child in syntax.children() {
            self.visit(child, inner.as_ref().unwrap_or(lexical_scope));
        }
    }

    fn open_module(&mut self, syntax: Syntax<'a>, lexical_scope: &LexicalScope) -> LexicalScope {
        let name = lexical_scope.qualify(syntax.field_text("name"));
        self.add_modules_around(&name);
        self.modules.insert(name.clone());
        let superclass = syntax.field("superclass").map(Syntax::children).unwrap_or_default();
        self.unresolved_parents
            .extend(superclass.first().map(|&parent| (name.clone(), parent, lexical_scope.nesting.clone())));
        let nesting = lexical_scope.nesting.iter().cloned().chain([name.clone()]).collect();
        LexicalScope { nesting, owner: name, is_singleton: false }
    }

    fn add_modules_around(&mut self, name: &str) {
        self.modules.extend(name.match_indices("::").map(|(end, _)| name[..end].to_owned()));
    }

    /// Records an assignment to a constant, and returns the scope of its value. The methods in `Point =
    /// Struct.new(:x) do … end` belong to the constant.
    fn assign(&mut self, syntax: Syntax<'a>, lexical_scope: &LexicalScope) -> Option<LexicalScope> {
        let target =
            syntax.field("left").filter(|left| matches!(left.kind(), "constant" | "scope_resolution"))?;
        let (name, value) = (lexical_scope.qualify(target.text()), syntax.field("right")?);
        let is_plain = matches!(syntax.field_text("operator"), "" | "||=");
        let agrees = |earlier: &Option<(Syntax<'_>, _)>| {
            earlier.as_ref().is_some_and(|(old, _)| old.text() == value.text())
        };
        let is_certain = is_plain && self.constants.get(&name).is_none_or(agrees);
        self.add_modules_around(&name);
        self.constants.insert(name.clone(), is_certain.then(|| (value, lexical_scope.nesting.clone())));
        Some(LexicalScope { owner: name, is_singleton: false, ..lexical_scope.clone() })
    }

    fn define(&mut self, syntax: Syntax<'a>, lexical_scope: &LexicalScope) -> Option<LexicalScope> {
        let separator = if lexical_scope.is_singleton { "." } else { "#" };
        let name = match (&*lexical_scope.owner, syntax.field_text("name")) {
            ("", name) => name.to_owned(),
            (owner, name) => format!("{owner}{separator}{name}"),
        };
        self.methods.push(Definition { syntax, nesting: lexical_scope.nesting.clone(), name });
        None
    }

    pub(crate) fn constant(&self, name: &str) -> Option<&(Syntax<'a>, Nesting)> {
        self.constants.get(name)?.as_ref()
    }

    /// The full name of a constant. The lookup is in Ruby's order: the modules around it, their ancestors,
    /// the top level.
    pub(crate) fn resolve(&self, syntax: Syntax<'_>, nesting: &[String]) -> Option<String> {
        match (syntax.kind(), syntax.field("scope")) {
            ("constant", _) => {
                let name = syntax.text();
                let lexical = nesting.iter().rev().find_map(|module| self.known(format!("{module}::{name}")));
                let inherited = || self.inherited(nesting.last()?, name);
                lexical.or_else(inherited).or_else(|| self.known(name.to_owned()))
            }
            ("scope_resolution", None) => self.known(syntax.field_text("name").to_owned()),
            ("scope_resolution", Some(scope)) => {
                self.inherited(&self.resolve(scope, nesting)?, syntax.field_text("name"))
            }
            _ if matches!(syntax.text(), "self" | "self.class") => nesting.last().cloned(),
            _ => None,
        }
    }

    fn inherited(&self, module: &str, name: &str) -> Option<String> {
        let (mut waiting, mut seen) = (vec![module], HashSet::new());
        while let Some(module) = waiting.pop() {
            if let Some(found) = self.known(format!("{module}::{name}")) {
                return Some(found);
            }
            let parents = self.parents.get(module).into_iter().flatten();
            waiting.extend(parents.map(String::as_str).filter(|parent| seen.insert(*parent)));
        }
        None
    }

    fn known(&self, name: String) -> Option<String> {
        (self.constants.contains_key(&name) || self.modules.contains(&name)).then_some(name)
    }
}

/// The constant in `LIST << item` or `TABLE[key] = value`.
fn collection_added_to(syntax: Syntax<'_>) -> Option<Syntax<'_>> {
    let collection = match syntax.kind() {
        "assignment" | "operator_assignment" => syntax.field("left")?.field("object"),
        "binary" if syntax.field_text("operator") == "<<" => syntax.field("left"),
        "call" if ADDERS.contains(&syntax.field_text("method")) => syntax.field("receiver"),
        _ => None,
    };
    collection.filter(|collection| matches!(collection.kind(), "constant" | "scope_resolution"))
}

impl LexicalScope {
    fn qualify(&self, name: &str) -> String {
        match (name.strip_prefix("::"), self.nesting.last()) {
            (None, Some(outer)) => format!("{outer}::{name}"),
            (absolute, _) => absolute.unwrap_or(name).to_owned(),
        }
    }

    fn singleton_of(&self, object: &str) -> Self {
        let is_own = object == "self" || self.owner.rsplit("::").next() == Some(object);
        let owner = if is_own { self.owner.clone() } else { object.to_owned() };
        Self { nesting: self.nesting.clone(), owner, is_singleton: true }
    }
}
