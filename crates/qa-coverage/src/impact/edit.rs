//! Holds the changed lines of one file against a map, line by line.
//!
//! Until a test meets a change, it runs as it did. So the tests to find are those that reach a changed place,
//! whether that is seen from the old text or from the new.

use std::collections::HashSet;

use super::inquiry::Inquiry;
use crate::alignment::Alignment;
use crate::layout::mentions;
use crate::map::{MappedFile, Stretches};
use crate::syntax::{Method, Site, Syntax};
use crate::{Selection, Span};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Force {
    Change,
    /// It came after the map and before the changes. It matters only if it can lead a test to them.
    Drift,
}

pub(super) struct Edit<'a> {
    pub(super) path: &'a str,
    pub(super) file: &'a MappedFile,
    pub(super) is_test: bool,
    pub(super) force: Force,
}

/// A changed line, in the version before the change or after it.
struct Line<'a> {
    number: u32,
    text: &'a str,
    site: Site<'a>,
    /// From its version to the map's.
    alignment: &'a Alignment,
    other_version: &'a Syntax<'a>,
}

impl<'a> Edit<'a> {
    pub(super) fn examine(
        &self,
        before: &str,
        now: &str,
        inquiry: &mut Inquiry<'a>,
        selection: &mut Selection,
    ) {
        let (old, new) = (Syntax::parse(before), Syntax::parse(now));
        if before != now && (old.is_broken() || new.is_broken()) {
            selection.is_stirred = true;
            let why = format!("qa cannot parse {}, so any test may depend on the change", self.path);
            return match self.is_test {
                true => self.choose_file(why, inquiry, selection),
                false => inquiry.widen(why),
            };
        }
        for (text, syntax, other_text, other_version) in
            [(now, &new, before, &old), (before, &old, now, &new)]
        {
            let alignment = Alignment::of(text, &self.file.source);
            let mut seen = HashSet::new();
            for number in Alignment::of(text, other_text).changed() {
                let Some(site) = syntax.site(number).filter(|_| inquiry.everything.is_none()) else {
                    continue;
                };
                selection.is_stirred = true;
                if self.force == Force::Change {
                    inquiry.names.extend(
                        site.method.as_ref().map(|method| method.name).or(site.constant).map(str::to_owned),
                    );
                }
                if let Some(test) = site
                    .test
                    .clone()
                    .filter(|_| self.is_test && std::ptr::eq(syntax, &new) && self.force == Force::Change)
                {
                    selection.spans.entry(self.path.to_owned()).or_default().push(test);
                }
                let line =
                    Line { number, text: syntax.line(number), site, alignment: &alignment, other_version };
                self.examine_line(&line, &mut seen, inquiry, selection);
            }
        }
    }

    /// A test file that the map lacks can reach other files' tests only by what it does as it is loaded.
    pub(super) fn examine_strays(&self, path: &str, before: &str, now: &str, inquiry: &mut Inquiry<'_>) {
        for (text, other) in [(now, before), (before, now)] {
            let syntax = Syntax::parse(text);
            let mut sites = Alignment::of(text, other)
                .changed()
                .filter_map(|line| Some((line, syntax.site(line)?)))
                .collect::<Vec<_>>();
            sites.dedup_by_key(|(_, site)| (site.is_homely, site.class, site.constant));
            if let Some((line, _)) = sites.iter().find(|(_, site)| {
                !site.is_homely && readers(path, site, inquiry).is_none_or(|files| !files.is_empty())
            }) {
                inquiry.widen(format!("{path}:{line} runs at load time, so any test may depend on it"));
            }
        }
    }

    fn examine_line(
        &self,
        line: &Line<'_>,
        seen: &mut HashSet<Span>,
        inquiry: &mut Inquiry<'a>,
        selection: &mut Selection,
    ) {
        let Line { site, alignment, .. } = line;
        let twins = site
            .method
            .as_ref()
            .map(|method| line.other_version.methods_named(method.name))
            .unwrap_or_default();
        let twin = site
            .method
            .as_ref()
            .and_then(|method| twins.iter().find(|twin| twin.signature == method.signature));
        let is_whole = site.method.as_ref().zip(twin).is_some_and(|(method, twin)| shadows(method, twin));
        let witnesses =
            site.witnesses.iter().filter(|_| !is_whole && (twin.is_some() || site.method.is_none()));
        let witness = witnesses.filter_map(|span| alignment.follow(span)).find(|span| self.file.counts(span));
        match (witness, &site.method) {
            (Some(span), _) if !seen.insert(span.clone()) => {}
            (Some(span), _) => self.ran(self.file.runners(&span), span, line, inquiry, selection),
            (None, Some(method)) if !seen.insert(0..=*method.span.start()) => {}
            (None, Some(method)) => {
                let span = alignment.follow(&method.span).filter(|span| self.file.counts(span));
                if let Some(span) = span.clone().filter(|_| !twins.is_empty() || self.had(method)) {
                    self.ran(self.file.callers(&span), span, line, inquiry, selection);
                }
                let is_seen =
                    method.is_countable && span.is_some() && twin.is_some_and(|twin| twin.is_countable);
                let is_own_test = self.is_test && site.test.is_some();
                if !is_seen && !is_own_test {
                    self.redefined(
                        method,
                        twins.is_empty() || !method.is_countable,
                        line,
                        inquiry,
                        selection,
                    );
                }
            }
            (None, None) => self.loaded(line, inquiry, selection),
        }
    }

    fn had(&self, method: &Method<'_>) -> bool {
        self.file
            .scopes
            .iter()
            .any(|scope| matches!(&scope.kind, crate::syntax::ScopeKind::Method(name) if name == method.name))
    }

    fn ran(
        &self,
        runners: Stretches,
        span: Span,
        line: &Line<'_>,
        inquiry: &mut Inquiry<'a>,
        selection: &mut Selection,
    ) {
        if inquiry.choose(&runners, &self.reason("ran", line)) {
            self.loaded(line, inquiry, selection);
        }
        if self.force == Force::Change {
            inquiry.origins.push((self.path, span, runners));
        }
    }

    /// A method has come, gone or changed its parameters, which can matter to tests that never entered it.
    fn redefined(
        &self,
        method: &Method<'_>,
        is_unseen: bool,
        line: &Line<'_>,
        inquiry: &mut Inquiry<'_>,
        selection: &mut Selection,
    ) {
        let name = method.name.trim_end_matches('=');
        let name = match method.name {
            "initialize" => line.site.class.unwrap_or(name),
            _ if name.is_empty() => method.name,
            _ => name,
        };
        let reason = format!("may call {}, {}", method.name, self.reason("defined at", line));
        let is_named_on_load = inquiry.choose(&inquiry.mentioning(name), &reason);
        let map = &inquiry.sheet.map;
        if is_unseen {
            for file in map.files.values() {
                let namesakes = file.scopes.iter().filter(|scope| matches!(&scope.kind, crate::syntax::ScopeKind::Method(name) if name == method.name));
                inquiry.choose(&namesakes.flat_map(|scope| file.callers(&scope.span)).collect(), &reason);
            }
        }
        if self.is_test || is_unseen && is_named_on_load {
            self.loaded(line, inquiry, selection);
        } else if is_unseen && self.force == Force::Change {
            if map.foreign_names.contains(method.name) {
                let place = self.reason("at", line);
                inquiry
                    .widen(format!("{} {place} may override a method that Ruby or a gem calls", method.name));
            }
            // Code may find its methods by reflection.
            inquiry.choose(&self.file.stretches(|route| !route.lines.is_empty()), &reason);
            line.site.class.map(|class| inquiry.choose(&inquiry.mentioning(class), &reason));
        }
    }

    /// The line runs outside any test.
    fn loaded(&self, line: &Line<'_>, inquiry: &mut Inquiry<'_>, selection: &mut Selection) {
        let site = &line.site;
        let names_a_change = || inquiry.names.iter().any(|name| mentions(line.text, name).next().is_some());
        let why = format!("{} runs at load time or in a suite hook", self.reason("", line).trim_start());
        if let Some(test) = site.test.as_ref().filter(|_| self.is_test) {
            let runners = line.alignment.follow(test).map(|span| self.file.runners(&span));
            inquiry.choose(&runners.unwrap_or_default(), &self.reason("ran", line));
        } else if self.force == Force::Drift && !names_a_change() {
            match site.constant {
                Some(constant) => {
                    inquiry.choose(&inquiry.mentioning(constant), &self.reason("may depend on", line));
                }
                None => self.choose_file(self.reason("may depend on", line), inquiry, selection),
            }
        } else if let Some(readers) = readers(self.path, site, inquiry).filter(|_| self.is_test) {
            selection.files.extend(readers.into_iter().map(|file| (file, why.as_str().into())));
            self.choose_file(why, inquiry, selection);
        } else {
            inquiry.widen(format!("{why}, so any test may depend on it"));
        }
    }

    fn choose_file(&self, why: String, inquiry: &mut Inquiry<'_>, selection: &mut Selection) {
        inquiry.choose(&self.file.stretches(|route| !route.lines.is_empty()), &why);
        selection.files.entry(self.path.to_owned()).or_insert(why.into());
    }

    fn reason(&self, verb: &str, line: &Line<'_>) -> String {
        match self.force {
            Force::Change => format!("{verb} {}:{}", self.path, line.number),
            Force::Drift => {
                format!("{verb} {}, which has changed since the coverage map was made", self.path)
            }
        }
    }
}

/// An assignment makes a name a local variable in the rest of the method, even if it never runs.
fn shadows(method: &Method<'_>, twin: &Method<'_>) -> bool {
    let mut differing = method.locals.symmetric_difference(&twin.locals);
    differing.any(|name| method.identifiers.contains(name) && twin.identifiers.contains(name))
}

/// The other test files that name what a test file sets up here. None if it may reach further than that.
fn readers(path: &str, site: &Site<'_>, inquiry: &Inquiry<'_>) -> Option<Vec<String>> {
    let method =
        site.method.as_ref().map(|method| method.name).filter(|_| !site.is_homely && site.class.is_none());
    let names: Vec<&str> = [site.class, site.constant, method].into_iter().flatten().collect();
    let map = &inquiry.sheet.map;
    if !site.is_homely && (names.is_empty() || names.iter().any(|name| map.foreign_names.contains(*name))) {
        return None;
    }
    let files = map.files.iter().filter(|(other, file)| {
        *other != path && names.iter().any(|name| mentions(&file.source, name).next().is_some())
    });
    files.map(|(other, _)| inquiry.homes.contains(other.as_str()).then(|| other.clone())).collect()
}
