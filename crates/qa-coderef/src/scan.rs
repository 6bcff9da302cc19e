//! Scans a project for how it differs from its commit, and for the files to watch for later changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;

use crate::content::{Describer, is_report};
use crate::error::Error;
use crate::git::{self, Listing};
use crate::kind::{self, FileKind};
use crate::outputs::Outputs;
use crate::stamp::FileStamp;

const MOST_UNTRACKED: usize = 50_000;
/// The most files outside the project that are walked and watched. The rest of a repository can be huge, and
/// is seldom under test.
const MOST_OUTSIDE_PROJECT: usize = 5_000;

/// The result of scanning a project. Its paths are relative to `root`.
pub(crate) struct Scan {
    pub(crate) project: PathBuf,
    /// The top of the work tree, or the project if git does not track it.
    pub(crate) root: PathBuf,
    pub(crate) commit: Option<String>,
    /// Every file that differs from the commit, except those that never count.
    pub(crate) changes: BTreeMap<PathBuf, Change>,
    /// The stamps of files, with their kinds, and of folders, whose stamps change when a file is added.
    watched: HashMap<PathBuf, (Option<FileStamp>, Option<FileKind>)>,
    began: SystemTime,
}

pub(crate) struct Change {
    pub(crate) content: String,
    pub(crate) kind: FileKind,
}

impl Scan {
    pub(crate) fn of(project: &Path, outputs: &mut Outputs) -> Result<Self, Error> {
        let began = SystemTime::now();
        let repository = git::top_level(project).and_then(|top| {
            let (listing, inner) = (git::list(&top)?, project.strip_prefix(&top).ok()?);
            listing.tracked.iter().any(|path| path.starts_with(inner)).then_some((top, listing))
        });
        let (root, listing) =
            repository.map_or((project.to_owned(), None), |(top, listing)| (top, Some(listing)));
        let mut scanner = Scanner {
            inner: project.strip_prefix(&root).unwrap_or(Path::new("")).to_owned(),
            scan: Self {
                project: project.to_owned(),
                root,
                commit: listing.as_ref().map(|listing| listing.commit.clone()),
                changes: BTreeMap::new(),
                watched: HashMap::new(),
                began,
            },
            outputs,
            describer: Describer::default(),
            followed: HashSet::new(),
            walked_inside: 0,
            walked_outside: 0,
            watched_outside: 0,
        };
        match listing {
            Some(listing) => scanner.repository(Path::new(""), &listing)?,
            None => scanner.walk(Path::new(""))?,
        }
        Ok(scanner.scan)
    }

    /// Whether anything may have changed since the scan. It costs one `stat` a file, and does not run git.
    pub(crate) fn may_be_stale(&self) -> bool {
        self.watched.iter().any(|(path, (then, _))| {
            then.is_some_and(|stamp| stamp.is_near(self.began))
                || *then != FileStamp::read(&self.root.join(path))
        })
    }

    /// Whether a code file was written, even if it was then put back as it was, since some tests may have
    /// loaded the edit.
    pub(crate) fn code_was_rewritten(&self, now: &Self) -> bool {
        let modified = |stamp: &Option<FileStamp>| stamp.map(|stamp| stamp.modified);
        self.watched.iter().any(|(path, (then, kind))| {
            *kind == Some(FileKind::Code)
                && now.watched.get(path).is_some_and(|(now, _)| modified(now) != modified(then))
                && !kind::is_regenerated(path)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum GitStatus {
    Committed,
    Differing,
    Untracked,
}

struct Scanner<'a> {
    scan: Scan,
    /// The project's path relative to the root.
    inner: PathBuf,
    outputs: &'a mut Outputs,
    describer: Describer,
    /// The targets of the links that lead out of the root.
    followed: HashSet<PathBuf>,
    walked_inside: usize,
    walked_outside: usize,
    watched_outside: usize,
}

impl Scanner<'_> {
    fn repository(&mut self, top: &Path, listing: &Listing) -> Result<(), Error> {
        let submodules: HashSet<&PathBuf> = listing.submodules.iter().collect();
        let differing: HashSet<&PathBuf> = listing.differing.iter().collect();
        for path in listing.differing.iter().filter(|path| !submodules.contains(path)) {
            self.file(&top.join(path), GitStatus::Differing)?;
        }
        for path in listing.tracked.iter().filter(|path| !differing.contains(path)) {
            self.file(&top.join(path), GitStatus::Committed)?;
        }
        for path in &listing.untracked {
            let path = top.join(path);
            if self.scan.root.join(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                self.walk(&path)?;
            } else {
                self.file(&path, GitStatus::Untracked)?;
            }
        }
        for submodule in &listing.submodules {
            let path = top.join(submodule);
            let folder = self.scan.root.join(&path);
            let inside = folder.join(".git").exists().then(|| git::list(&folder)).flatten();
            if differing.contains(submodule) {
                let content = inside.as_ref().map(|inside| inside.commit.clone()).unwrap_or_default();
                self.scan.changes.insert(path.clone(), Change { content, kind: FileKind::Code });
            }
            match inside {
                Some(inside) => self.repository(&path, &inside)?,
                None => self.walk(&path)?,
            }
        }
        Ok(())
    }

    /// Scans a folder of which git tracks nothing.
    fn walk(&mut self, folder: &Path) -> Result<(), Error> {
        if kind::is_transient(self.in_project(folder)) {
            return Ok(());
        }
        let (root, project) = (self.scan.root.clone(), self.scan.project.clone());
        let in_git = self.scan.commit.is_some();
        let mut walk = WalkBuilder::new(root.join(folder));
        // The rules of an enclosing repository that ignores the whole project do not apply.
        walk.standard_filters(false).git_ignore(true).require_git(false).parents(in_git);
        walk.git_exclude(in_git).git_global(in_git).sort_by_file_name(Ord::cmp);
        walk.filter_entry(move |entry| {
            let path = entry.path();
            let path = path.strip_prefix(&project).or(path.strip_prefix(&root)).unwrap_or(path);
            !(entry.file_type().is_some_and(|kind| kind.is_dir()) && kind::is_transient(path))
        });
        for entry in walk.build().flatten() {
            let Ok(path) = entry.path().strip_prefix(&self.scan.root) else { continue };
            let inside = path.starts_with(&self.inner);
            *if inside { &mut self.walked_inside } else { &mut self.walked_outside } += 1;
            if self.walked_inside > MOST_UNTRACKED {
                return Err(Error::TooManyFiles { path: self.scan.project.clone(), limit: MOST_UNTRACKED });
            }
            if !inside && self.walked_outside > MOST_OUTSIDE_PROJECT {
                break;
            }
            if entry.depth() == 0 || entry.file_type().is_some_and(|kind| kind.is_dir()) {
                self.watch_folders(path);
            } else {
                self.file(path, GitStatus::Untracked)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, mut status: GitStatus) -> Result<(), Error> {
        let name = self.in_project(path);
        let Some(kind) = kind::of(name, status != GitStatus::Untracked) else { return Ok(()) };
        if status == GitStatus::Committed && !path.starts_with(&self.inner) {
            self.watched_outside += 1;
            if self.watched_outside > MOST_OUTSIDE_PROJECT {
                return Ok(());
            }
        }
        self.watch_folders(path.parent().unwrap_or(path));
        let absolute = self.scan.root.join(path);
        let mut metadata = absolute.symlink_metadata().ok();
        if metadata.as_ref().is_some_and(|metadata| metadata.is_symlink()) {
            if kind::is_transient(name) {
                return Ok(());
            }
            metadata = absolute.metadata().ok();
            // Git knows only where a link points, not what is there.
            match absolute.canonicalize().ok().filter(|target| self.is_foreign(target)) {
                Some(target) if target.is_dir() && self.followed.insert(target.clone()) => self.walk(path)?,
                Some(target) if target.is_file() => status = GitStatus::Differing,
                _ => {}
            }
        }
        let is_file = metadata.as_ref().is_some_and(|metadata| metadata.is_file());
        let is_socket_or_pipe = status == GitStatus::Untracked && !is_file && !absolute.is_symlink();
        let is_output = kind != FileKind::Code && self.outputs.includes(&absolute, metadata.as_ref());
        let may_be_report = status == GitStatus::Untracked && is_file && !kind::is_among_sources(name);
        if is_socket_or_pipe || is_output || may_be_report && kind == FileKind::Other && is_report(&absolute)
        {
            return Ok(());
        }
        let stamp = metadata.as_ref().map(FileStamp::of);
        self.scan.watched.insert(path.to_owned(), (stamp, is_file.then_some(kind)));
        if status != GitStatus::Committed {
            let content = self.describer.describe(&absolute, metadata.as_ref());
            self.scan.changes.insert(path.to_owned(), Change { content, kind });
        }
        Ok(())
    }

    fn watch_folders(&mut self, innermost: &Path) {
        for folder in innermost.ancestors() {
            if self.scan.watched.contains_key(folder) {
                break;
            }
            self.scan
                .watched
                .insert(folder.to_owned(), (FileStamp::read(&self.scan.root.join(folder)), None));
        }
    }

    fn is_foreign(&self, target: &Path) -> bool {
        !target.starts_with(&self.scan.root) && !self.scan.root.starts_with(target)
    }

    fn in_project<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.inner).unwrap_or(path)
    }
}
