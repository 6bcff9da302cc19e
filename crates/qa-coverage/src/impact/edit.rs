//! Finds the tests that cover each changed line of one file.
//!
//! A test runs as it did before until it reaches a change. So the tests to find are those that reach a
//! changed place, in either the old text or the new.

use std::collections::HashSet;

use super::analysis::ImpactAnalysis;
use crate::alignment::Alignment;
use crate::layout::mentions;
use crate::map::MappedFile;
use crate::segments::Segments;
use crate::selection::AffectedTests;
use crate::span::{Span, overlap};
use crate::syntax::{LineContext, Method, Syntax};

/// How an edit relates to the changes that the user asked about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EditKind {
    /// The edit is one of those changes.
    Change,
    /// The edit came after the map and before those changes. It matters only if it can lead a test to them.
    Drift,
}

/// An edit to a file that is in the map.
pub(super) struct Edit<'a> {
    pub(super) path: &'a str,
    pub(super) file: &'a MappedFile,
    pub(super) is_test: bool,
    pub(super) kind: EditKind,
}

/// A changed line, in the version before the change or after it.
struct Line<'a> {
    number: u32,
    text: &'a str,
    context: LineContext<'a>,
    /// The mapping from this line's version of the file to the map's version.
    alignment: &'a Alignment,
    is_new: bool,
    other_methods: &'a [Method<'a>],
}

impl<'a> Edit<'a> {
    pub(super) fn examine(
        &self,
        before: &str,
        now: &str,
        analysis: &mut ImpactAnalysis<'a>,
        selection: &mut AffectedTests,
    ) {
        let (old, new) = (Syntax::parse(before), Syntax::parse(now));
        if before != now && (old.is_broken() || new.is_broken()) {
            selection.has_code_changes = true;
            let why = format!("qa cannot parse {}, so any test may depend on the change", self.path);
            return match self.is_test {
                true => self.select_file(why, analysis, selection),
                false => analysis.select_all(why),
            };
        }
        let [added, removed] = new.differences(&old);
        for (text, version, other, lines, is_new) in
            [(now, &new, &old, added, true), (before, &old, &new, removed, false)]
        {
            let (alignment, other_methods) = (&Alignment::of(text, &self.file.source), &other.methods());
            let mut seen = HashSet::new();
            for number in lines {
                if analysis.all_reason.is_some() || selection.all_reason.is_some() {
                    return;
                }
                let Some(context) = version.context(number) else { continue };
                let line =
                    Line { number, text: version.line(number), context, alignment, is_new, other_methods };
                if self.kind == EditKind::Change {
                    self.record_change(&line, analysis, selection);
                }
                self.examine_line(&line, &mut seen, analysis, selection);
            }
        }
    }

    fn record_change(
        &self,
        Line { context, is_new, .. }: &Line<'_>,
        analysis: &mut ImpactAnalysis<'a>,
        selection: &mut AffectedTests,
    ) {
        selection.has_code_changes = true;
        analysis.files_with_changes.insert(self.path);
        let name = context.method.as_ref().map(|method| method.name).or(context.constant);
        analysis.names.extend(name.map(str::to_owned));
        if let Some(test) = context.test.clone().filter(|_| self.is_test && *is_new) {
            selection.spans.entry(self.path.to_owned()).or_default().push(test);
        }
    }

    fn examine_line(
        &self,
        line: &Line<'_>,
        seen: &mut HashSet<Span>,
        analysis: &mut ImpactAnalysis<'a>,
        selection: &mut AffectedTests,
    ) {
        let Line { context, alignment, .. } = line;
        let namesake = context.method.as_ref().and_then(|method| line.namesake(method));
        let counterpart = namesake.filter(|counterpart| {
            context.method.as_ref().is_some_and(|own| own.parameters == counterpart.parameters)
        });
        let is_whole = context
            .method
            .as_ref()
            .zip(counterpart)
            .is_some_and(|(method, counterpart)| shadows(method, counterpart));
        let proxies = context
            .proxies
            .iter()
            .filter(|_| !is_whole && (counterpart.is_some() || context.method.is_none()));
        // The statements beside a test say nothing about who runs that test.
        let test = context.test.as_ref().filter(|_| self.is_test);
        let proxies = proxies.filter(|span| test.is_none_or(|test| overlap(test, span)));
        let proxy = proxies.filter_map(|span| alignment.follow(span)).find(|span| self.file.counts(span));
        match (proxy, &context.method) {
            (Some(span), _) if !seen.insert(span.clone()) => {}
            (Some(span), _) => {
                self.select_runners(self.file.segments_running(&span), span, line, analysis, selection)
            }
            (None, Some(method)) if !seen.insert(0..=*method.span.start()) => {}
            (None, Some(method)) => {
                let span = alignment.follow(&method.span).filter(|span| self.file.counts(span));
                if let Some(span) =
                    span.clone().filter(|_| self.file.methods_named(method.name).next().is_some())
                {
                    self.select_runners(self.file.segments_entering(&span), span, line, analysis, selection);
                }
                let is_seen = method.is_countable
                    && span.is_some()
                    && counterpart.is_some_and(|counterpart| counterpart.is_countable);
                if !is_seen && test.is_none() {
                    let is_unseen = !method.is_countable || namesake.is_none();
                    self.select_for_redefinition(method, is_unseen, line, analysis, selection);
                }
            }
            (None, None) => self.select_for_load_time(line, analysis, selection),
        }
    }

    /// Selects the tests of the segments that ran `span`.
    fn select_runners(
        &self,
        runners: Segments,
        span: Span,
        line: &Line<'_>,
        analysis: &mut ImpactAnalysis<'a>,
        selection: &mut AffectedTests,
    ) {
        if analysis.select_segments(&runners, &self.reason("ran", line)) {
            self.select_for_load_time(line, analysis, selection);
        }
        if self.kind == EditKind::Change {
            let (spans, all_runners) = analysis.executed_changes.entry(self.path).or_default();
            spans.push(span);
            all_runners.extend(runners);
        }
    }

    /// Selects the tests for a method that was added, removed or given other parameters. Such a change can
    /// matter to tests that never entered the method.
    fn select_for_redefinition(
        &self,
        method: &Method<'_>,
        is_unseen: bool,
        line: &Line<'_>,
        analysis: &mut ImpactAnalysis<'_>,
        selection: &mut AffectedTests,
    ) {
        let name = method.name.trim_end_matches('=');
        let name = match method.name {
            "initialize" => line.context.class.unwrap_or(name),
            _ if name.is_empty() => method.name,
            _ => name,
        };
        let reason = format!("may call {}, {}", method.name, self.reason("defined at", line));
        let is_named_on_load = analysis.select_segments(&analysis.mentioning(name), &reason);
        let map = &analysis.indexed.map;
        if is_unseen {
            for file in map.files.values() {
                let callers =
                    file.methods_named(method.name).flat_map(|scope| file.segments_entering(&scope.span));
                analysis.select_segments(&callers.collect(), &reason);
            }
        }
        if self.is_test || is_unseen && is_named_on_load {
            self.select_for_load_time(line, analysis, selection);
        } else if is_unseen && self.kind == EditKind::Change {
            if map.foreign_names.contains(method.name) {
                let place = self.reason("at", line);
                analysis.select_all(format!(
                    "{} {place} may override a method that Ruby or a gem calls",
                    method.name
                ));
            }
            // Code may find its methods by reflection.
            analysis.select_segments(&self.file.segments_in_file(), &reason);
            line.context.class.map(|class| analysis.select_segments(&analysis.mentioning(class), &reason));
        }
    }

    /// Selects the tests for a changed line that runs outside any test.
    fn select_for_load_time(
        &self,
        line: &Line<'_>,
        analysis: &mut ImpactAnalysis<'_>,
        selection: &mut AffectedTests,
    ) {
        let context = &line.context;
        let names_a_change = || analysis.names.iter().any(|name| mentions(line.text, name).next().is_some());
        let why = format!("{} runs at load time or in a suite hook", self.reason("", line).trim_start());
        if let Some(test) = context.test.as_ref().filter(|_| self.is_test) {
            let runners = line.alignment.follow(test).map(|span| self.file.segments_running(&span));
            analysis.select_segments(&runners.unwrap_or_default(), &self.reason("ran", line));
        } else if self.kind == EditKind::Drift && !names_a_change() {
            match context.constant {
                Some(constant) => {
                    analysis
                        .select_segments(&analysis.mentioning(constant), &self.reason("may depend on", line));
                }
                None => self.select_file(self.reason("may depend on", line), analysis, selection),
            }
        } else if let Some(dependents) =
            self.is_test.then(|| analysis.dependents(self.path, context, line.is_new)).flatten()
        {
            selection.files.extend(dependents.into_iter().map(|file| (file, why.as_str().into())));
            self.select_file(why, analysis, selection);
        } else {
            // The tests of other maps are loaded into the same process.
            selection.select_all(format!("{why}, so any test may depend on it"));
        }
    }

    fn select_file(&self, why: String, analysis: &mut ImpactAnalysis<'_>, selection: &mut AffectedTests) {
        analysis.select_segments(&self.file.segments_in_file(), &why);
        selection.files.entry(self.path.to_owned()).or_insert(why.into());
    }

    fn reason(&self, verb: &str, line: &Line<'_>) -> String {
        match self.kind {
            EditKind::Change => format!("{verb} {}:{}", self.path, line.number),
            EditKind::Drift => {
                format!("{verb} {}, which has changed since the coverage map was made", self.path)
            }
        }
    }
}

impl Line<'_> {
    /// The method of the same class and name in the other version of the file.
    fn namesake(&self, method: &Method<'_>) -> Option<&Method<'_>> {
        self.other_methods.iter().find(|other| other.name == method.name && other.owner == method.owner)
    }
}

/// Whether a name is a local variable in only one version of a method, though both versions use it. An
/// assignment makes a name a local variable in the rest of the method, even if it never runs.
fn shadows(method: &Method<'_>, counterpart: &Method<'_>) -> bool {
    let mut differing = method.locals.symmetric_difference(&counterpart.locals);
    differing.any(|name| method.identifiers.contains(name) && counterpart.identifiers.contains(name))
}
