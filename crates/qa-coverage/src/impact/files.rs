//! Compares the changed files with one coverage map, file by file.

use std::collections::HashSet;

use super::analysis::ImpactAnalysis;
use super::change::ChangedFile;
use super::edit::{Edit, EditKind};
use crate::layout::{self, mentions, read_source};
use crate::map::MappedFile;
use crate::segments::Segments;
use crate::selection::{AffectedTests, Reason};
use crate::syntax::Syntax;

impl<'a> ImpactAnalysis<'a> {
    pub(super) fn examine(&mut self, edits: &[ChangedFile<'_>], selection: &mut AffectedTests) {
        let map = &self.indexed.map;
        for edited @ ChangedFile { path, before, now, is_test } in edits {
            self.examine_as_text(edited, selection);
            let file = map.files.get_key_value(*path).filter(|_| !map.uncounted.contains(*path));
            let Some((path, file)) = file else {
                self.examine_unmapped(edited, selection);
                continue;
            };
            let edit = Edit { path, file, is_test: *is_test, kind: EditKind::Change };
            edit.examine(before.as_ref().unwrap_or(&file.source), now, self, selection);
            if before.is_none() {
                selection.has_code_changes = true;
                self.examine_whole(path, file, edited, selection);
            }
        }
    }

    /// Selects the tests that read a Ruby file as text, to which even a comment matters, or that would notice it
    /// coming or going.
    fn examine_as_text(&mut self, edited: &ChangedFile<'_>, selection: &mut AffectedTests) {
        let (map, path) = (&self.indexed.map, edited.path);
        let Some(accesses) = &map.accesses else { return };
        if let Some(readers) = accesses.read_sources.get(path) {
            selection.has_code_changes = true;
            // A later test of the same process may use what a reader has cached.
            let mut processes = HashSet::new();
            let mut segments = Segments::new();
            for (number, segment) in (0..).zip(&map.segments) {
                if readers.contains(&number) {
                    processes.insert(segment.process);
                }
                if processes.contains(&segment.process)
                    && (!segment.tests.is_empty() || readers.contains(&number))
                {
                    segments.insert(number);
                }
            }
            if self.select_segments(&segments, &format!("read {path}, or came after a test that did")) {
                self.select_all(format!("the suite reads {path} outside any test"));
            }
        }
        if edited.now.is_empty() || edited.before.as_ref().is_some_and(String::is_empty) {
            for listing in accesses.listings_of(path) {
                self.select_segments(&listing.segments, &format!("listed the folder of {path}"));
            }
        }
    }

    /// Selects the tests for a file that the user named. There is no earlier version to compare it with.
    fn examine_whole(
        &mut self,
        path: &'a str,
        file: &MappedFile,
        edited: &ChangedFile<'_>,
        selection: &mut AffectedTests,
    ) {
        let mut runners = file.segments_in_file();
        runners.retain(|segment| !self.indexed.map.tests_of(*segment).is_empty());
        self.select_segments(&runners, &format!("ran code in {path}"));
        if edited.is_test {
            selection.files.insert(path.to_owned(), format!("in {path}").into());
            return;
        }
        let syntax = Syntax::parse(&file.source);
        let constants = file.counted.iter().filter(|line| syntax.line(**line).contains('='));
        for constant in constants.filter_map(|line| syntax.context(*line)?.constant) {
            self.select_segments(&self.mentioning(constant), &format!("used {constant}, from {path}"));
        }
        if runners.is_empty() {
            self.select_all(format!("{path} runs only as it is loaded, so any test may depend on it"));
        }
        self.executed_changes.insert(path, (vec![1..=u32::MAX], runners));
    }

    fn examine_unmapped(
        &mut self,
        ChangedFile { path, before, now, is_test }: &ChangedFile<'_>,
        selection: &mut AffectedTests,
    ) {
        let map = &self.indexed.map;
        selection.has_code_changes = true;
        if *is_test {
            selection
                .files
                .insert((*path).to_owned(), format!("in {path}, which is new or has changed").into());
            return self.examine_unmapped_test(path, before.as_deref().unwrap_or_default(), now, selection);
        }
        let is_named =
            |word: &str| map.files.values().any(|file| mentions(&file.source, word).next().is_some());
        // A new file that only defines new names, and that nothing requires by a glob, has no effect until it
        // is called. Under app/, though, Rails and gems find a policy, a serializer or a helper by its name
        // alone.
        let is_inert = || {
            let is_new = |name: &&str| !is_named(name) && !map.foreign_names.contains(*name);
            !path.starts_with("app/")
                && Syntax::parse(now).definitions().is_some_and(|names| names.iter().all(is_new))
                && !map.files.values().any(|file| requires_by_glob(&file.source))
        };
        if map.uncounted.contains(*path) || !layout::is_source(path) {
            self.select_all(format!("the coverage map cannot tell which tests depend on {path}"));
        } else if is_named(layout::name(path)) || !(map.unloaded.contains(*path) || is_inert()) {
            self.select_all(format!("{path} is not in the coverage map, and any test may load or read it"));
        }
    }

    /// Selects the tests for a test file that the map lacks. Such a file can affect other files' tests only
    /// by what it does as it is loaded.
    fn examine_unmapped_test(&mut self, path: &str, before: &str, now: &str, selection: &mut AffectedTests) {
        let (new, old) = (Syntax::parse(now), Syntax::parse(before));
        let [added, removed] = new.differences(&old);
        let mut seen = HashSet::new();
        for (version, lines, is_new) in [(&new, added, true), (&old, removed, false)] {
            for (line, context) in lines.into_iter().filter_map(|line| Some((line, version.context(line)?))) {
                let method =
                    context.method.as_ref().map(|method| method.name).filter(|_| !context.is_file_local);
                let kind =
                    (is_new, context.is_file_local, context.class, context.constant, context.feature, method);
                if context.test.is_some() || !seen.insert(kind) {
                    continue;
                }
                let why = format!("{path}:{line} runs at load time");
                match self.dependents(path, &context, is_new) {
                    Some(files) => {
                        selection.files.extend(files.into_iter().map(|file| (file, why.as_str().into())))
                    }
                    None => return self.select_all(format!("{why}, so any test may depend on it")),
                }
            }
        }
    }

    /// Selects a test that loads each changed file. A mistake can keep a file from loading, even if no test
    /// runs its line.
    fn load_changed_files(&mut self) {
        for path in std::mem::take(&mut self.files_with_changes) {
            let file = &self.indexed.map.files[path];
            if !self
                .indexed
                .tests(&file.segments_in_file())
                .iter()
                .any(|test| self.selected.contains_key(test))
            {
                let loader = self.indexed.tests(&file.segments_loading()).pop_first();
                self.selected.extend(loader.map(|test| (test, format!("loads {path}").into())));
            }
        }
    }

    /// Adds the tests about which the map knows too little, and moves all selected tests into `selection`.
    pub(super) fn finish(mut self, edits: &[ChangedFile<'_>], selection: &mut AffectedTests) {
        let map = &self.indexed.map;
        let mut changed_paths = self.edited.clone();
        if let Some(path) = map.inputs.changed(self.project, |path| !self.edited.contains(path)) {
            self.select_all(format!(
                "{path} has changed since the coverage map was made. Run with --coverage to renew it"
            ));
        }
        self.follow_memoized_results();
        self.load_changed_files();
        for (path, file) in &map.files {
            // An edit between the map and the changes in question may have sent tests down another path.
            let base = match edits.iter().find(|edit| edit.path == path) {
                Some(edit) => edit.before.clone(),
                None => Some(read_source(self.project, path).unwrap_or_default()),
            };
            if let Some(base) = base.filter(|base| *base != file.source) {
                changed_paths.insert(path);
                let edit = Edit {
                    path,
                    file,
                    is_test: self.test_files.contains(path.as_str()),
                    kind: EditKind::Drift,
                };
                edit.examine(&file.source, &base, &mut self, selection);
            }
        }
        let (failed, skipped, spawned): (Reason, Reason, Reason) = (
            "failed when the coverage map was made".into(),
            "may not have run when the coverage map was made".into(),
            "ran a subprocess, which the map cannot see into".into(),
        );
        for (number, test) in
            (0..).zip(&map.tests).filter(|(number, _)| self.indexed.current[*number as usize])
        {
            let doubt = [(test.failed, &failed), (test.skipped, &skipped), (test.spawned, &spawned)]
                .into_iter()
                .find(|(holds, _)| *holds);
            let reason =
                self.all_reason.as_ref().or(self.selected.get(&number)).or(doubt.map(|(_, reason)| reason));
            selection.tests.extend(reason.map(|reason| (test.key.clone(), reason.clone())));
            let has_changed = changed_paths.contains(test.test_file.as_str())
                || test.file.as_deref().is_some_and(|file| changed_paths.contains(file));
            *selection.affected_test_files.entry(test.test_file.clone()).or_default() |=
                reason.is_some() || has_changed;
        }
    }
}

/// Whether `source` loads files by a glob. A suite's `support` folder is left out, since its files count as
/// helpers.
fn requires_by_glob(source: &str) -> bool {
    mentions(source, "Dir").chain(mentions(source, "glob")).any(|(line, text)| {
        let mut near = source.lines().skip(line as usize - 1).take(4);
        !text.contains("support") && near.any(|text| text.contains("require") || text.contains("load"))
    })
}
