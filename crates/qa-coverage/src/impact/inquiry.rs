//! Holds the changes against one map, file by file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use super::Edited;
use super::edit::{Edit, Force};
use crate::atlas::Sheet;
use crate::layout::{self, mentions, read_source};
use crate::map::{MappedFile, Stretches};
use crate::selection::Reason;
use crate::syntax::{ScopeKind, Syntax};
use crate::{Selection, Span};

pub(super) struct Inquiry<'a> {
    pub(super) project: &'a Path,
    pub(super) sheet: &'a Sheet,
    pub(super) homes: &'a HashSet<&'a str>,
    pub(super) edited: &'a HashSet<&'a str>,
    chosen: BTreeMap<u32, Reason>,
    /// Why all of the map's tests run.
    pub(super) everything: Option<Reason>,
    /// The methods and classes that have changed.
    pub(super) names: BTreeSet<String>,
    /// Changed code that tests ran, and whose results they may have left for others.
    pub(super) origins: BTreeMap<&'a str, (Vec<Span>, Stretches)>,
    /// The files whose code has changed.
    pub(super) stirred: BTreeSet<&'a str>,
}

impl<'a> Inquiry<'a> {
    pub(super) fn new(
        project: &'a Path,
        sheet: &'a Sheet,
        homes: &'a HashSet<&'a str>,
        edited: &'a HashSet<&'a str>,
    ) -> Self {
        Self {
            project,
            sheet,
            homes,
            edited,
            chosen: BTreeMap::new(),
            everything: None,
            names: BTreeSet::new(),
            origins: BTreeMap::new(),
            stirred: BTreeSet::new(),
        }
    }

    pub(super) fn examine(&mut self, edits: &[Edited<'_>], selection: &mut Selection) {
        let map = &self.sheet.map;
        for edited @ Edited { path, before, now, is_test } in edits {
            let file = map.files.get_key_value(*path).filter(|_| !map.uncounted.contains(*path));
            let Some((path, file)) = file else {
                self.examine_unmapped(edited, selection);
                continue;
            };
            let edit = Edit { path, file, is_test: *is_test, force: Force::Change };
            edit.examine(before.as_ref().unwrap_or(&file.source), now, self, selection);
            if before.is_none() {
                selection.is_stirred = true;
                self.examine_whole(path, file, edited, selection);
            }
        }
    }

    /// A file that was named, and not compared.
    fn examine_whole(
        &mut self,
        path: &'a str,
        file: &MappedFile,
        edited: &Edited<'_>,
        selection: &mut Selection,
    ) {
        let mut runners = file.visitors();
        runners.retain(|stretch| !self.sheet.map.tests_of(*stretch).is_empty());
        self.choose(&runners, &format!("ran code in {path}"));
        if edited.is_test {
            selection.files.insert(path.to_owned(), format!("in {path}").into());
            return;
        }
        let syntax = Syntax::parse(&file.source);
        let constants = file.counted.iter().filter(|line| syntax.line(**line).contains('='));
        for constant in constants.filter_map(|line| syntax.site(*line)?.constant) {
            self.choose(&self.mentioning(constant), &format!("used {constant}, from {path}"));
        }
        if runners.is_empty() {
            self.widen(format!("{path} runs only as it is loaded, so any test may depend on it"));
        }
        self.origins.insert(path, (vec![1..=u32::MAX], runners));
    }

    fn examine_unmapped(
        &mut self,
        Edited { path, before, now, is_test }: &Edited<'_>,
        selection: &mut Selection,
    ) {
        let map = &self.sheet.map;
        selection.is_stirred = true;
        if *is_test {
            selection
                .files
                .insert((*path).to_owned(), format!("in {path}, which is new or has changed").into());
            return self.examine_stray(path, before.as_deref().unwrap_or_default(), now, selection);
        }
        let is_named =
            |word: &str| map.files.values().any(|file| mentions(&file.source, word).next().is_some());
        // A new file that only defines new names, and that nothing requires by a glob, waits to be called.
        // Under app/, though, Rails and gems find a policy, a serializer or a helper by its name alone.
        let is_idle = || {
            let is_new = |name: &&str| !is_named(name) && !map.foreign_names.contains(*name);
            !path.starts_with("app/")
                && Syntax::parse(now).definitions().is_some_and(|names| names.iter().all(is_new))
                && !map.files.values().any(|file| requires_by_glob(&file.source))
        };
        if map.uncounted.contains(*path) || !layout::is_source(path) {
            self.widen(format!("the coverage map cannot tell which tests depend on {path}"));
        } else if is_named(layout::name(path)) || !(map.dormant.contains(*path) || is_idle()) {
            self.widen(format!("{path} is not in the coverage map, and any test may load or read it"));
        }
    }

    /// A test file that the map lacks can reach other files' tests only by what it does as it is loaded.
    fn examine_stray(&mut self, path: &str, before: &str, now: &str, selection: &mut Selection) {
        let (new, old) = (Syntax::parse(now), Syntax::parse(before));
        let [added, removed] = new.differences(&old);
        let mut seen = HashSet::new();
        for (version, lines, is_new) in [(&new, added, true), (&old, removed, false)] {
            for (line, site) in lines.into_iter().filter_map(|line| Some((line, version.site(line)?))) {
                let method = site.method.as_ref().map(|method| method.name).filter(|_| !site.is_homely);
                let kind = (is_new, site.is_homely, site.class, site.constant, site.feature, method);
                if site.test.is_some() || !seen.insert(kind) {
                    continue;
                }
                let why = format!("{path}:{line} runs at load time");
                match self.readers(path, &site, is_new) {
                    Some(files) => {
                        selection.files.extend(files.into_iter().map(|file| (file, why.as_str().into())))
                    }
                    None => return self.widen(format!("{why}, so any test may depend on it")),
                }
            }
        }
    }

    /// A mistake can keep a file from loading, even if no test runs its line.
    fn load_changed_files(&mut self) {
        for path in std::mem::take(&mut self.stirred) {
            let file = &self.sheet.map.files[path];
            if !self.sheet.tests(&file.visitors()).iter().any(|test| self.chosen.contains_key(test)) {
                let loader = self.sheet.tests(&file.loaders()).pop_first();
                self.chosen.extend(loader.map(|test| (test, format!("loads {path}").into())));
            }
        }
    }

    /// Adds the tests of which the map knows too little, and hands over all that were chosen.
    pub(super) fn conclude(mut self, edits: &[Edited<'_>], selection: &mut Selection) {
        let map = &self.sheet.map;
        let mut unsettled = self.edited.clone();
        if let Some(path) = map.inputs.changed(self.project, |path| !self.edited.contains(path)) {
            self.widen(format!(
                "{path} has changed since the coverage map was made. Run with --coverage to renew it"
            ));
        }
        self.follow_kept_results();
        self.load_changed_files();
        for (path, file) in &map.files {
            // What changed before the changes that were asked about may have sent tests another way.
            let base = match edits.iter().find(|edit| edit.path == path) {
                Some(edit) => edit.before.clone(),
                None => Some(read_source(self.project, path).unwrap_or_default()),
            };
            if let Some(base) = base.filter(|base| *base != file.source) {
                unsettled.insert(path);
                let edit =
                    Edit { path, file, is_test: self.homes.contains(path.as_str()), force: Force::Drift };
                edit.examine(&file.source, &base, &mut self, selection);
            }
        }
        let (failed, spawned): (Reason, Reason) = (
            "failed when the coverage map was made".into(),
            "ran a subprocess, which the map cannot see into".into(),
        );
        for (number, test) in (0..).zip(&map.tests).filter(|(number, _)| self.sheet.current[*number as usize])
        {
            let doubt =
                [(test.failed, &failed), (test.spawned, &spawned)].into_iter().find(|(holds, _)| *holds);
            let reason =
                self.everything.as_ref().or(self.chosen.get(&number)).or(doubt.map(|(_, reason)| reason));
            selection.tests.extend(reason.map(|reason| (test.key.clone(), reason.clone())));
            let is_unsettled = unsettled.contains(test.home.as_str())
                || test.file.as_deref().is_some_and(|file| unsettled.contains(file));
            *selection.settled_homes.entry(test.home.clone()).or_default() |=
                reason.is_some() || is_unsettled;
        }
    }

    /// Returns whether any of the stretches lies outside tests.
    pub(super) fn choose(&mut self, stretches: &Stretches, reason: &str) -> bool {
        let reason: Reason = reason.into();
        for test in self.sheet.tests(stretches) {
            self.chosen.entry(test).or_insert_with(|| reason.clone());
        }
        stretches.iter().any(|stretch| self.sheet.map.tests_of(*stretch).is_empty())
    }

    pub(super) fn widen(&mut self, reason: String) {
        self.everything.get_or_insert(reason.into());
    }

    /// The stretches that ran code with this word in it, other than as the name in a `def`.
    pub(super) fn mentioning(&self, word: &str) -> Stretches {
        let mut stretches = Stretches::new();
        for file in self.sheet.map.files.values() {
            for (line, text) in mentions(&file.source, word) {
                let scope = file.scopes.iter().find(|scope| scope.span.contains(&line));
                match scope.filter(|scope| scope.kind != ScopeKind::File) {
                    Some(scope) if line == *scope.span.start() && only_defines(text, word) => {}
                    Some(scope) if !scope.is_countable => stretches.extend(file.loaders()),
                    Some(_) if file.counts(&(line..=line)) => stretches.extend(file.callers(&(line..=line))),
                    Some(scope) => stretches.extend(file.callers(&scope.span)),
                    None => stretches.extend(file.loaders()),
                }
            }
        }
        stretches
    }
}

fn only_defines(text: &str, name: &str) -> bool {
    let defined = text.split_once("def ").map(|(_, rest)| rest.trim_start().trim_start_matches("self."));
    defined.is_some_and(|defined| defined.starts_with(name)) && text.matches(name).count() == 1
}

/// A suite's `support` folder is left out, since its files count as helpers.
fn requires_by_glob(source: &str) -> bool {
    mentions(source, "Dir").chain(mentions(source, "glob")).any(|(line, text)| {
        let mut near = source.lines().skip(line as usize - 1).take(4);
        !text.contains("support") && near.any(|text| text.contains("require") || text.contains("load"))
    })
}
