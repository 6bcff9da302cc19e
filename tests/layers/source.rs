//! Reads a crate's source into its modules and the paths that each one names. Test code is left out.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The segments of a path. As the name of a module, they are counted from the crate's root.
pub(crate) type Segments = Vec<String>;

#[derive(Default)]
pub(crate) struct Module {
    /// Each name that a `use` brings in, with its path.
    pub(crate) names: BTreeMap<String, Segments>,
    /// The paths in `pub use`, which pass an item on without using it.
    pub(crate) exports: Vec<Segments>,
    /// The paths in a private `use` and in code.
    pub(crate) uses: Vec<Segments>,
}

pub(crate) struct Crate {
    pub(crate) modules: BTreeMap<Segments, Module>,
}

impl Crate {
    /// Reads the crate whose `lib.rs` or `main.rs` is `root`.
    pub(crate) fn read(root: &Path) -> Self {
        let mut source = Self { modules: BTreeMap::new() };
        source.read_file(&[], root, root.parent().unwrap());
        source
    }

    /// Reads one module's file. The files of the module's children are in `folder`.
    fn read_file(&mut self, module: &[String], file: &Path, folder: &Path) {
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let tokens = text.parse().unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.scan(module, tokens, file, folder);
    }

    /// Works on tokens and not on a syntax tree, so that the arguments of macros are read too.
    fn scan(&mut self, module: &[String], tokens: TokenStream, file: &Path, folder: &Path) {
        self.module(module);
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = tokens.as_slice();
        let (mut is_public, mut path_attribute) = (false, None);
        while !rest.is_empty() {
            rest = match rest {
                [hash, TokenTree::Group(attribute), tail @ ..] if is(hash, "#") => {
                    let text = attribute.stream().to_string().replace(' ', "");
                    if let Some(quoted) = text.strip_prefix("path=") {
                        path_attribute = Some(file.with_file_name(quoted.trim_matches('"')));
                    }
                    if text == "cfg(test)" || text.starts_with("cfg(all(test,") {
                        path_attribute = None;
                        after_item(tail)
                    } else {
                        tail
                    }
                }
                [word, tail @ ..] if is(word, "pub") => {
                    let tail = if let [TokenTree::Group(_), tail @ ..] = tail { tail } else { tail };
                    is_public = tail.first().is_some_and(|next| is(next, "use"));
                    tail
                }
                [word, TokenTree::Ident(name), body, tail @ ..] if is(word, "mod") => {
                    let child = [module, &[name.to_string()]].concat();
                    let folder = folder.join(name.to_string());
                    if let TokenTree::Group(body) = body {
                        self.scan(&child, body.stream(), file, &folder);
                    } else {
                        let plain = Some(folder.with_extension("rs")).filter(|file| file.exists());
                        let file = path_attribute.take().or(plain).unwrap_or(folder.join("mod.rs"));
                        self.read_file(&child, &file, &folder);
                    }
                    tail
                }
                // `use<…>` is a bound on a return type, and imports nothing.
                [word, tail @ ..] if is(word, "use") && !is(&tail[0], "<") => {
                    let end = tail.iter().position(|token| is(token, ";")).unwrap();
                    self.module(module).add_use(Vec::new(), &tail[..end], is_public);
                    is_public = false;
                    &tail[end..]
                }
                [dot, TokenTree::Ident(_), tail @ ..] if is(dot, ".") && !starts_with_colons(tail) => tail,
                [TokenTree::Ident(_), ..] => {
                    let (path, tail) = take_path(rest);
                    self.module(module).uses.push(path);
                    tail
                }
                [TokenTree::Group(group), tail @ ..] => {
                    self.scan(module, group.stream(), file, folder);
                    tail
                }
                _ => &rest[1..],
            };
        }
    }

    fn module(&mut self, name: &[String]) -> &mut Module {
        self.modules.entry(name.to_vec()).or_default()
    }
}

impl Module {
    /// Adds the leaves of a `use` tree, such as `a::{self, b as c, d::*}`.
    fn add_use(&mut self, mut path: Segments, tree: &[TokenTree], is_public: bool) {
        let (segments, tail) = take_path(tree);
        path.extend(segments);
        if let Some(TokenTree::Group(braces)) = tail.last() {
            let tokens: Vec<_> = braces.stream().into_iter().collect();
            for branch in tokens.split(|token| is(token, ",")).filter(|branch| !branch.is_empty()) {
                self.add_use(path.clone(), branch, is_public);
            }
            return;
        }
        path.pop_if(|last| last == "self");
        match tail {
            [] => self.names.insert(path.last().unwrap().clone(), path.clone()),
            [word, alias] if is(word, "as") => self.names.insert(alias.to_string(), path.clone()),
            _ => None,
        };
        if is_public { &mut self.exports } else { &mut self.uses }.push(path);
    }
}

/// Splits `a::b::c` off the front.
fn take_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Vec::new();
    while let [TokenTree::Ident(segment), tail @ ..] = tokens {
        path.push(segment.to_string());
        if !starts_with_colons(tail) {
            return (path, tail);
        }
        tokens = &tail[2..];
    }
    (path, tokens)
}

/// Skips one item, which ends with a semicolon or a block.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_block = |group: &Group| group.delimiter() == Delimiter::Brace;
    let is_end = |token| is(token, ";") || matches!(token, TokenTree::Group(group) if is_block(group));
    tokens.iter().position(is_end).map_or(&[], |end| &tokens[end + 1..])
}

fn starts_with_colons(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is(first, ":") && is(second, ":"))
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}
