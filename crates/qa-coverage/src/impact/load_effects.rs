//! Finds the other tests that a test file affects by what it does as it is loaded.

use super::analysis::ImpactAnalysis;
use crate::layout::{self, mentions, read_source};
use crate::syntax::{LineContext, Syntax};

const BUILDS_ON_A_CLASS: [&str; 4] = ["class ", "include ", "extend ", "prepend "];

impl ImpactAnalysis<'_> {
    /// The other test files that use what the test file `path` sets up at `context`. Returns `None` if the
    /// effect may reach further than those files.
    pub(super) fn dependents(
        &self,
        path: &str,
        context: &LineContext<'_>,
        is_new: bool,
    ) -> Option<Vec<String>> {
        if let Some(feature) = context.feature {
            return self.is_harmless_require(path, feature, is_new).then(Vec::new);
        }
        let map = &self.indexed.map;
        let (tests, class) =
            if context.is_file_local { (context.class, None) } else { (None, context.class) };
        let method = context.method.as_ref().filter(|_| !context.is_file_local && context.class.is_none());
        let names = [class, context.constant, method.map(|method| method.name)];
        let mut names: Vec<&str> = names.into_iter().flatten().collect();
        names.retain(|name| Some(*name) != tests);
        if !context.is_file_local
            && (names.is_empty() || names.iter().any(|name| map.foreign_names.contains(*name)))
        {
            return None;
        }
        let mut dependents = Vec::new();
        for (other, file) in map.files.iter().filter(|(other, _)| *other != path) {
            let is_named = names.iter().any(|name| mentions(&file.source, name).next().is_some());
            if !self.test_files.contains(other.as_str()) {
                if is_named {
                    return None;
                }
            } else if is_named || tests.is_some_and(|class| builds_on(&file.source, class)) {
                dependents.push(other.clone());
            }
        }
        Some(dependents)
    }

    /// Whether adding or removing a `require` leaves other files' tests unaffected. Those tests may depend on
    /// a library that only this file requires, or be broken by it.
    fn is_harmless_require(&self, path: &str, feature: &str, is_new: bool) -> bool {
        let map = &self.indexed.map;
        let is_it = |other: &&str| layout::name(other).strip_suffix(".rb") == Some(feature);
        let requires_it = |source| mentions(source, feature).any(|(_, text)| text.contains("require"));
        let is_loaded = || map.files.keys().map(String::as_str).any(|other| is_it(&other));
        let adds_only_its_own = || {
            let others = map.unloaded.iter().map(String::as_str).chain(self.edited.iter().copied());
            let mut sources = others.filter(is_it).filter_map(|other| read_source(self.project, other));
            sources.any(|source| {
                let names = Syntax::parse(&source).definitions();
                names.is_some_and(|names| !names.iter().any(|name| map.foreign_names.contains(*name)))
            })
        };
        !feature.is_empty()
            && (map.files.iter().any(|(other, file)| other != path && requires_it(&file.source))
                || is_new && (is_loaded() || adds_only_its_own()))
    }
}

/// Whether `source` reopens, inherits or mixes in `class`. Using the class as a namespace does not count.
fn builds_on(source: &str, class: &str) -> bool {
    let namespace = format!("{class}::");
    mentions(source, class).any(|(_, text)| {
        BUILDS_ON_A_CLASS.iter().any(|word| text.trim_start().starts_with(word)) && !text.contains(&namespace)
    })
}
