//! How far beyond its own tests a test file reaches, by what it does as it is loaded.

use super::inquiry::Inquiry;
use crate::layout::{self, mentions, read_source};
use crate::syntax::{Site, Syntax};

const BUILDS_ON_A_CLASS: [&str; 4] = ["class ", "include ", "extend ", "prepend "];

impl Inquiry<'_> {
    /// The other test files that use what a test file sets up here. None if it may reach further than that.
    pub(super) fn readers(&self, path: &str, site: &Site<'_>, is_new: bool) -> Option<Vec<String>> {
        if let Some(feature) = site.feature {
            return self.is_idle_require(path, feature, is_new).then(Vec::new);
        }
        let map = &self.sheet.map;
        let (tests, class) = if site.is_homely { (site.class, None) } else { (None, site.class) };
        let method = site.method.as_ref().filter(|_| !site.is_homely && site.class.is_none());
        let names = [class, site.constant, method.map(|method| method.name)];
        let mut names: Vec<&str> = names.into_iter().flatten().collect();
        names.retain(|name| Some(*name) != tests);
        if !site.is_homely && (names.is_empty() || names.iter().any(|name| map.foreign_names.contains(*name)))
        {
            return None;
        }
        let mut readers = Vec::new();
        for (other, file) in map.files.iter().filter(|(other, _)| *other != path) {
            let is_named = names.iter().any(|name| mentions(&file.source, name).next().is_some());
            if !self.homes.contains(other.as_str()) {
                (!is_named).then_some(())?;
            } else if is_named || tests.is_some_and(|class| builds_on(&file.source, class)) {
                readers.push(other.clone());
            }
        }
        Some(readers)
    }

    /// Other files' tests may lean on a library that only this file requires, or be upset by it.
    fn is_idle_require(&self, path: &str, feature: &str, is_new: bool) -> bool {
        let map = &self.sheet.map;
        let is_it = |other: &&str| layout::name(other).strip_suffix(".rb") == Some(feature);
        let requires_it = |source| mentions(source, feature).any(|(_, text)| text.contains("require"));
        let is_loaded = || map.files.keys().map(String::as_str).any(|other| is_it(&other));
        let adds_only_its_own = || {
            let others = map.dormant.iter().map(String::as_str).chain(self.edited.iter().copied());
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

/// It reopens, inherits or mixes in the class, which may be no more than a namespace.
fn builds_on(source: &str, class: &str) -> bool {
    let namespace = format!("{class}::");
    mentions(source, class).any(|(_, text)| {
        BUILDS_ON_A_CLASS.iter().any(|word| text.trim_start().starts_with(word)) && !text.contains(&namespace)
    })
}
