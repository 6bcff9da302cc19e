//! Finds the tests that never ran the changed code only because an earlier test left them its result.
//!
//! From the change, this climbs through the callers that the same tests ran, going by names. Where it meets
//! code that keeps a result, the later tests of those processes may have used it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::inquiry::Inquiry;
use crate::layout::is_among_tests;
use crate::map::{Map, MappedFile, Stretches};
use crate::syntax::{Keeper, Keeping, Scope, ScopeKind};
use crate::{Span, overlap};

/// Code that has one of these may call anything.
const INDIRECT: [&str; 9] =
    ["send", "__send__", "public_send", "call", "method", "instance_eval", "instance_exec", "eval", "super"];

/// A scope that some of the tests in question entered.
struct Entered<'a> {
    path: &'a str,
    file: &'a MappedFile,
    scope: &'a Scope,
    by: Stretches,
}

/// The ways by which changed code may have been reached.
#[derive(Default)]
struct Approach<'a> {
    names: HashSet<&'a str>,
    /// Some of it has no caller in sight, as when a gem or Ruby itself calls it.
    is_open: bool,
}

impl Inquiry<'_> {
    pub(super) fn follow_kept_results(&mut self) {
        let map = &self.sheet.map;
        for (path, (spans, runners)) in std::mem::take(&mut self.origins) {
            if self.everything.is_some() || runners.is_empty() {
                continue;
            }
            let is_changed =
                |place: &str, span: &Span| place == path && spans.iter().any(|own| overlap(own, span));
            let entered = entered(map, &runners);
            let approach = Approach::climb(&entered, is_changed);
            for entered @ Entered { path: place, scope, .. } in &entered {
                let is_reached = |keeper: &&Keeper| {
                    is_changed(place, &keeper.span) || approach.is_taken_by(&keeper.calls, true)
                };
                let keepers = scope
                    .keepers
                    .iter()
                    .filter(is_reached)
                    .map(|keeper| (*keeper.span.start(), keeper.keeping));
                let loading = scope.kind == ScopeKind::File && approach.is_taken_by(&scope.calls, false);
                for (line, keeping) in keepers.chain(loading.then_some((1, Keeping::Hidden))) {
                    let reason = format!("may use a result of the changed code that {place}:{line} keeps");
                    self.choose(&entered.users(keeping, map), &reason);
                }
            }
        }
    }
}

impl Entered<'_> {
    /// The stretches that may have used what the scope kept.
    fn users(&self, keeping: Keeping, map: &Map) -> Stretches {
        let mut makers = self.by.clone();
        if keeping == Keeping::InObject {
            let builders = self.file.methods_named("initialize").map(|scope| self.file.callers(&scope.span));
            let builders: Vec<Stretches> = builders.collect();
            makers.retain(|maker| !builders.is_empty() && !builders.iter().any(|own| own.contains(maker)));
        }
        let mut users = match keeping {
            Keeping::Guarded if self.scope.is_countable => self.file.callers(&self.scope.span),
            _ => (0..map.stretches.len() as u32).collect(),
        };
        keep_later(map, &mut users, &makers);
        users
    }
}

fn entered<'a>(map: &'a Map, runners: &Stretches) -> Vec<Entered<'a>> {
    let mut entered = Vec::new();
    for (path, file) in &map.files {
        let taken = file.routes.iter().map(|(route, stretches)| {
            (route, stretches.iter().copied().filter(|stretch| runners.contains(stretch)).collect::<Vec<_>>())
        });
        let taken: Vec<_> = taken.filter(|(_, stretches)| !stretches.is_empty()).collect();
        for scope in &file.scopes {
            if !scope.is_countable {
                entered.push(Entered { path, file, scope, by: runners.clone() });
                continue;
            }
            let routes = taken.iter().filter(|(route, _)| match scope.kind {
                ScopeKind::File => route.loaded.is_some(),
                _ => route.enters(&scope.span),
            });
            let by: Stretches = routes.flat_map(|(_, stretches)| stretches).copied().collect();
            entered.extend((!by.is_empty()).then_some(Entered { path, file, scope, by }));
        }
    }
    entered
}

/// Keeps the stretches that come after one of `earlier` in the same process.
fn keep_later(map: &Map, stretches: &mut Stretches, earlier: &Stretches) {
    let process = |stretch: u32| map.stretches[stretch as usize].process;
    let firsts: HashMap<u32, u32> =
        earlier.iter().rev().map(|stretch| (process(*stretch), *stretch)).collect();
    stretches.retain(|stretch| firsts.get(&process(*stretch)).is_some_and(|first| first < stretch));
}

impl<'a> Approach<'a> {
    fn climb(entered: &[Entered<'a>], is_changed: impl Fn(&str, &Span) -> bool) -> Self {
        let mut approach = Self::default();
        let (mut waiting, mut others): (Vec<&Entered<'_>>, Vec<&Entered<'_>>) =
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
            let calls_it = |caller: &Entered<'_>| caller.scope.calls.contains(name);
            // Tests and their hooks are called by the framework alone.
            approach.is_open |=
                callee.scope.is_countable && !entered.iter().any(calls_it) && !is_among_tests(callee.path);
            approach.names.insert(name);
            let is_caller = |caller: &mut &Entered<'_>| approach.is_taken_by(&caller.scope.calls, false);
            waiting.extend(others.extract_if(.., is_caller).collect::<Vec<_>>());
        }
        approach
    }

    /// A block that is yielded to belongs to a caller, so it counts only where the result is kept.
    fn is_taken_by(&self, calls: &BTreeSet<String>, with_yield: bool) -> bool {
        calls.iter().map(String::as_str).any(|call| {
            self.is_open
                || self.names.contains(call)
                || INDIRECT.contains(&call)
                || with_yield && call == "yield"
        })
    }
}
