//! Finds the tests that never ran the changed code only because an earlier test memoized its result.
//!
//! The search starts at the change and follows, by name, the callers that the same tests ran. Where it meets
//! code that memoizes a result, the later tests of those processes may have used that result.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::analysis::ImpactAnalysis;
use crate::layout::is_among_tests;
use crate::map::{CoverageMap, MappedFile};
use crate::segments::Segments;
use crate::span::{Span, overlap};
use crate::syntax::{MemoKind, Memoizer, Scope, ScopeKind};

/// Methods that call indirectly. Code that uses one of them may call anything.
const INDIRECT: [&str; 9] =
    ["send", "__send__", "public_send", "call", "method", "instance_eval", "instance_exec", "eval", "super"];

/// A scope that some of the tests in question entered.
struct EnteredScope<'a> {
    path: &'a str,
    file: &'a MappedFile,
    scope: &'a Scope,
    by: Segments,
}

/// The calls through which the changed code may have been reached.
#[derive(Default)]
struct CallChain<'a> {
    names: HashSet<&'a str>,
    /// Some of the code has no visible caller, as when a gem or Ruby itself calls it.
    is_open: bool,
}

impl ImpactAnalysis<'_> {
    pub(super) fn follow_memoized_results(&mut self) {
        let map = &self.indexed.map;
        for (path, (spans, runners)) in std::mem::take(&mut self.executed_changes) {
            if self.all_reason.is_some() || runners.is_empty() {
                continue;
            }
            let is_changed =
                |place: &str, span: &Span| place == path && spans.iter().any(|own| overlap(own, span));
            let entered = entered(map, &runners);
            let chain = CallChain::trace(&entered, is_changed);
            for entered @ EnteredScope { path: place, scope, .. } in &entered {
                let is_reached = |memoizer: &&Memoizer| {
                    is_changed(place, &memoizer.span) || chain.is_entered_by(&memoizer.calls, true)
                };
                let memoizers = scope
                    .memoizers
                    .iter()
                    .filter(is_reached)
                    .map(|memoizer| (*memoizer.span.start(), memoizer.memo_kind));
                let loading = scope.kind == ScopeKind::File && chain.is_entered_by(&scope.calls, false);
                for (line, memo_kind) in memoizers.chain(loading.then_some((1, MemoKind::Hidden))) {
                    let reason = format!("may use a result of the changed code that {place}:{line} keeps");
                    self.select_segments(&entered.users(memo_kind, map), &reason);
                }
            }
        }
    }
}

impl EnteredScope<'_> {
    /// The segments that may have used the result that the scope memoized.
    fn users(&self, memo_kind: MemoKind, map: &CoverageMap) -> Segments {
        let mut makers = self.by.clone();
        if memo_kind == MemoKind::InObject {
            let builders =
                self.file.methods_named("initialize").map(|scope| self.file.segments_entering(&scope.span));
            let builders: Vec<Segments> = builders.collect();
            makers.retain(|maker| !builders.is_empty() && !builders.iter().any(|own| own.contains(maker)));
        }
        let mut users = match memo_kind {
            MemoKind::Guarded if self.scope.is_countable => self.file.segments_entering(&self.scope.span),
            _ => (0..map.segments.len() as u32).collect(),
        };
        keep_later(map, &mut users, &makers);
        users
    }
}

fn entered<'a>(map: &'a CoverageMap, runners: &Segments) -> Vec<EnteredScope<'a>> {
    let mut entered = Vec::new();
    for (path, file) in &map.files {
        let taken = file.line_sets.iter().map(|(line_set, segments)| {
            (
                line_set,
                segments.iter().copied().filter(|segment| runners.contains(segment)).collect::<Vec<_>>(),
            )
        });
        let taken: Vec<_> = taken.filter(|(_, segments)| !segments.is_empty()).collect();
        for scope in &file.scopes {
            if !scope.is_countable {
                entered.push(EnteredScope { path, file, scope, by: runners.clone() });
                continue;
            }
            let line_sets = taken.iter().filter(|(line_set, _)| match scope.kind {
                ScopeKind::File => line_set.loaded.is_some(),
                _ => line_set.enters(&scope.span),
            });
            let by: Segments = line_sets.flat_map(|(_, segments)| segments).copied().collect();
            if !by.is_empty() {
                entered.push(EnteredScope { path, file, scope, by });
            }
        }
    }
    entered
}

/// Keeps the segments that come after one of `earlier` in the same process.
fn keep_later(map: &CoverageMap, segments: &mut Segments, earlier: &Segments) {
    let process = |segment: u32| map.segments[segment as usize].process;
    let firsts: HashMap<u32, u32> =
        earlier.iter().rev().map(|segment| (process(*segment), *segment)).collect();
    segments.retain(|segment| firsts.get(&process(*segment)).is_some_and(|first| first < segment));
}

impl<'a> CallChain<'a> {
    fn trace(entered: &[EnteredScope<'a>], is_changed: impl Fn(&str, &Span) -> bool) -> Self {
        let mut chain = Self::default();
        let (mut waiting, mut others): (Vec<&EnteredScope<'_>>, Vec<&EnteredScope<'_>>) =
            entered.iter().partition(|entered| is_changed(entered.path, &entered.scope.span));
        while let Some(callee) = waiting.pop() {
            let name = match &callee.scope.kind {
                ScopeKind::Method(name) if name == "initialize" => "new",
                ScopeKind::Method(name) => {
                    name.strip_suffix('=').filter(|name| name.len() > 1).unwrap_or(name)
                }
                ScopeKind::Block => "",
                ScopeKind::File => continue,
            };
            let calls_it = |caller: &EnteredScope<'_>| caller.scope.calls.contains(name);
            // Tests and their hooks are called by the framework alone.
            chain.is_open |=
                callee.scope.is_countable && !entered.iter().any(calls_it) && !is_among_tests(callee.path);
            chain.names.insert(name);
            let is_caller = |caller: &mut &EnteredScope<'_>| chain.is_entered_by(&caller.scope.calls, false);
            waiting.extend(others.extract_if(.., is_caller).collect::<Vec<_>>());
        }
        chain
    }

    /// Whether code that makes `calls` may reach the change. A block that is yielded to belongs to a caller,
    /// so `yield` counts only where the result is memoized.
    fn is_entered_by(&self, calls: &BTreeSet<String>, with_yield: bool) -> bool {
        calls.iter().map(String::as_str).any(|call| {
            self.is_open
                || self.names.contains(call)
                || INDIRECT.contains(&call)
                || with_yield && call == "yield"
        })
    }
}
