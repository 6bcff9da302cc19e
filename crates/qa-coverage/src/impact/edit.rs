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
use crate::{Selection, Span, overlap};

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
    is_new: bool,
    other_methods: &'a [Method<'a>],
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
        let [added, removed] = new.differences(&old);
        for (text, version, other, lines, is_new) in
            [(now, &new, &old, added, true), (before, &old, &new, removed, false)]
        {
            let (alignment, other_methods) = (&Alignment::of(text, &self.file.source), &other.methods());
            let mut seen = HashSet::new();
            for number in lines {
                if inquiry.everything.is_some() || selection.everything.is_some() {
                    return;
                }
                let Some(site) = version.site(number) else { continue };
                let line =
                    Line { number, text: version.line(number), site, alignment, is_new, other_methods };
                if self.force == Force::Change {
                    self.note(&line, inquiry, selection);
                }
                self.examine_line(&line, &mut seen, inquiry, selection);
            }
        }
    }

    fn note(
        &self,
        Line { site, is_new, .. }: &Line<'_>,
        inquiry: &mut Inquiry<'a>,
        selection: &mut Selection,
    ) {
        selection.is_stirred = true;
        inquiry.stirred.insert(self.path);
        let name = site.method.as_ref().map(|method| method.name).or(site.constant);
        inquiry.names.extend(name.map(str::to_owned));
        if let Some(test) = site.test.clone().filter(|_| self.is_test && *is_new) {
            selection.spans.entry(self.path.to_owned()).or_default().push(test);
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
        let namesake = site.method.as_ref().and_then(|method| line.namesake(method));
        let twin =
            namesake.filter(|twin| site.method.as_ref().is_some_and(|own| own.parameters == twin.parameters));
        let is_whole = site.method.as_ref().zip(twin).is_some_and(|(method, twin)| shadows(method, twin));
        let witnesses =
            site.witnesses.iter().filter(|_| !is_whole && (twin.is_some() || site.method.is_none()));
        // A test's neighbours have nothing to say about it.
        let test = site.test.as_ref().filter(|_| self.is_test);
        let witnesses = witnesses.filter(|span| test.is_none_or(|test| overlap(test, span)));
        let witness = witnesses.filter_map(|span| alignment.follow(span)).find(|span| self.file.counts(span));
        match (witness, &site.method) {
            (Some(span), _) if !seen.insert(span.clone()) => {}
            (Some(span), _) => self.ran(self.file.runners(&span), span, line, inquiry, selection),
            (None, Some(method)) if !seen.insert(0..=*method.span.start()) => {}
            (None, Some(method)) => {
                let span = alignment.follow(&method.span).filter(|span| self.file.counts(span));
                if let Some(span) =
                    span.clone().filter(|_| self.file.methods_named(method.name).next().is_some())
                {
                    self.ran(self.file.callers(&span), span, line, inquiry, selection);
                }
                let is_seen =
                    method.is_countable && span.is_some() && twin.is_some_and(|twin| twin.is_countable);
                if !is_seen && test.is_none() {
                    let is_unseen = !method.is_countable || namesake.is_none();
                    self.redefined(method, is_unseen, line, inquiry, selection);
                }
            }
            (None, None) => self.loaded(line, inquiry, selection),
        }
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
            let (spans, all_runners) = inquiry.origins.entry(self.path).or_default();
            spans.push(span);
            all_runners.extend(runners);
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
                let callers = file.methods_named(method.name).flat_map(|scope| file.callers(&scope.span));
                inquiry.choose(&callers.collect(), &reason);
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
            inquiry.choose(&self.file.visitors(), &reason);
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
        } else if let Some(readers) =
            self.is_test.then(|| inquiry.readers(self.path, site, line.is_new)).flatten()
        {
            selection.files.extend(readers.into_iter().map(|file| (file, why.as_str().into())));
            self.choose_file(why, inquiry, selection);
        } else {
            // The tests of other maps are loaded into the same process.
            selection.widen(format!("{why}, so any test may depend on it"));
        }
    }

    fn choose_file(&self, why: String, inquiry: &mut Inquiry<'_>, selection: &mut Selection) {
        inquiry.choose(&self.file.visitors(), &why);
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

impl Line<'_> {
    /// The same class's method of that name, in the other version.
    fn namesake(&self, method: &Method<'_>) -> Option<&Method<'_>> {
        self.other_methods.iter().find(|other| other.name == method.name && other.owner == method.owner)
    }
}

/// An assignment makes a name a local variable in the rest of the method, even if it never runs.
fn shadows(method: &Method<'_>, twin: &Method<'_>) -> bool {
    let mut differing = method.locals.symmetric_difference(&twin.locals);
    differing.any(|name| method.identifiers.contains(name) && twin.identifiers.contains(name))
}
