//! Looks over a project: how it differs from its commit, and which files to watch for later changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;

use crate::content::{Describer, is_report};
use crate::error::Error;
use crate::git::{self, Listing};
use crate::outputs::Outputs;
use crate::role::{self, Role};
use crate::stamp::FileStamp;

const MOST_UNTRACKED: usize = 50_000;
/// The rest of a repository can be huge, and is seldom under test, so only this much of it is walked
/// and watched.
const MOST_OUTSIDE_PROJECT: usize = 5_000;

/// Its paths lead from `root`.
pub(crate) struct Survey {
    pub(crate) project: PathBuf,
    /// The top of the work tree, or the project if git does not track it.
    pub(crate) root: PathBuf,
    pub(crate) commit: Option<String>,
    /// Every file that is not as in the commit, but for those that never count.
    pub(crate) changes: BTreeMap<PathBuf, Change>,
    /// Files with their roles, and folders, whose stamps tell of new files.
    watched: HashMap<PathBuf, (Option<FileStamp>, Option<Role>)>,
    began: SystemTime,
}

pub(crate) struct Change {
    pub(crate) content: String,
    pub(crate) role: Role,
}

impl Survey {
    pub(crate) fn of(project: &Path, outputs: &mut Outputs) -> Result<Self, Error> {
        let began = SystemTime::now();
        let repository = git::top_level(project).and_then(|top| {
            let (listing, inner) = (git::list(&top)?, project.strip_prefix(&top).ok()?);
            listing.tracked.iter().any(|path| path.starts_with(inner)).then_some((top, listing))
        });
        let (root, listing) =
            repository.map_or((project.to_owned(), None), |(top, listing)| (top, Some(listing)));
        let mut surveyor = Surveyor {
            inner: project.strip_prefix(&root).unwrap_or(Path::new("")).to_owned(),
            survey: Self {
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
            Some(listing) => surveyor.repository(Path::new(""), &listing)?,
            None => surveyor.walk(Path::new(""))?,
        }
        Ok(surveyor.survey)
    }

    /// One `stat` a file, and no git. If it is false, nothing has changed.
    pub(crate) fn may_be_stale(&self) -> bool {
        self.watched.iter().any(|(path, (then, _))| {
            then.is_some_and(|stamp| stamp.is_near(self.began))
                || *then != FileStamp::read(&self.root.join(path))
        })
    }

    /// True also where the code was put back as it was: some tests may have loaded the edit.
    pub(crate) fn code_was_rewritten(&self, now: &Self) -> bool {
        let modified = |stamp: &Option<FileStamp>| stamp.map(|stamp| stamp.modified);
        self.watched.iter().any(|(path, (then, role))| {
            *role == Some(Role::Code)
                && now.watched.get(path).is_some_and(|(now, _)| modified(now) != modified(then))
                && !role::is_regenerated(path)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Committed,
    Differing,
    Untracked,
}

struct Surveyor<'a> {
    survey: Survey,
    /// From the root to the project.
    inner: PathBuf,
    outputs: &'a mut Outputs,
    describer: Describer,
    /// The targets of the links that lead out of the root.
    followed: HashSet<PathBuf>,
    walked_inside: usize,
    walked_outside: usize,
    watched_outside: usize,
}

impl Surveyor<'_> {
    fn repository(&mut self, top: &Path, listing: &Listing) -> Result<(), Error> {
        let submodules: HashSet<&PathBuf> = listing.submodules.iter().collect();
        let differing: HashSet<&PathBuf> = listing.differing.iter().collect();
        for path in listing.differing.iter().filter(|path| !submodules.contains(path)) {
            self.file(&top.join(path), Standing::Differing)?;
        }
        for path in listing.tracked.iter().filter(|path| !differing.contains(path)) {
            self.file(&top.join(path), Standing::Committed)?;
        }
        for path in &listing.untracked {
            let path = top.join(path);
            if self.survey.root.join(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                self.walk(&path)?;
            } else {
                self.file(&path, Standing::Untracked)?;
            }
        }
        for submodule in &listing.submodules {
            let path = top.join(submodule);
            let folder = self.survey.root.join(&path);
            let inside = folder.join(".git").exists().then(|| git::list(&folder)).flatten();
            if differing.contains(submodule) {
                let content = inside.as_ref().map(|inside| inside.commit.clone()).unwrap_or_default();
                self.survey.changes.insert(path.clone(), Change { content, role: Role::Code });
            }
            match inside {
                Some(inside) => self.repository(&path, &inside)?,
                None => self.walk(&path)?,
            }
        }
        Ok(())
    }

    /// Takes in a folder of which git tracks nothing.
    fn walk(&mut self, folder: &Path) -> Result<(), Error> {
        if role::is_transient(self.in_project(folder)) {
            return Ok(());
        }
        let (root, project) = (self.survey.root.clone(), self.survey.project.clone());
        let in_git = self.survey.commit.is_some();
        let mut walk = WalkBuilder::new(root.join(folder));
        // An enclosing repository that ignores the whole project has no say in it.
        walk.standard_filters(false).git_ignore(true).require_git(false).parents(in_git);
        walk.git_exclude(in_git).git_global(in_git).sort_by_file_name(Ord::cmp);
        walk.filter_entry(move |entry| {
            let path = entry.path();
            let path = path.strip_prefix(&project).or(path.strip_prefix(&root)).unwrap_or(path);
            !(entry.file_type().is_some_and(|kind| kind.is_dir()) && role::is_transient(path))
        });
        for entry in walk.build().flatten() {
            let Ok(path) = entry.path().strip_prefix(&self.survey.root) else { continue };
            let inside = path.starts_with(&self.inner);
            *if inside { &mut self.walked_inside } else { &mut self.walked_outside } += 1;
            if self.walked_inside > MOST_UNTRACKED {
                return Err(Error::TooManyFiles { path: self.survey.project.clone(), limit: MOST_UNTRACKED });
            }
            if !inside && self.walked_outside > MOST_OUTSIDE_PROJECT {
                break;
            }
            if entry.depth() == 0 || entry.file_type().is_some_and(|kind| kind.is_dir()) {
                self.watch_folders(path);
            } else {
                self.file(path, Standing::Untracked)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, mut standing: Standing) -> Result<(), Error> {
        let name = self.in_project(path);
        let Some(role) = role::of(name, standing != Standing::Untracked) else { return Ok(()) };
        if standing == Standing::Committed && !path.starts_with(&self.inner) {
            self.watched_outside += 1;
            if self.watched_outside > MOST_OUTSIDE_PROJECT {
                return Ok(());
            }
        }
        self.watch_folders(path.parent().unwrap_or(path));
        let absolute = self.survey.root.join(path);
        let mut metadata = absolute.symlink_metadata().ok();
        if metadata.as_ref().is_some_and(|metadata| metadata.is_symlink()) {
            if role::is_transient(name) {
                return Ok(());
            }
            metadata = absolute.metadata().ok();
            // Git knows only where a link points, not what is there.
            match absolute.canonicalize().ok().filter(|target| self.is_foreign(target)) {
                Some(target) if target.is_dir() && self.followed.insert(target.clone()) => self.walk(path)?,
                Some(target) if target.is_file() => standing = Standing::Differing,
                _ => {}
            }
        }
        let is_file = metadata.as_ref().is_some_and(|metadata| metadata.is_file());
        let is_socket_or_pipe = standing == Standing::Untracked && !is_file && !absolute.is_symlink();
        let is_output = role != Role::Code && self.outputs.includes(&absolute, metadata.as_ref());
        let may_be_report = standing == Standing::Untracked && is_file && !role::is_among_sources(name);
        if is_socket_or_pipe || is_output || may_be_report && role == Role::Other && is_report(&absolute) {
            return Ok(());
        }
        let stamp = metadata.as_ref().map(FileStamp::of);
        self.survey.watched.insert(path.to_owned(), (stamp, is_file.then_some(role)));
        if standing != Standing::Committed {
            let content = self.describer.describe(&absolute, metadata.as_ref());
            self.survey.changes.insert(path.to_owned(), Change { content, role });
        }
        Ok(())
    }

    fn watch_folders(&mut self, innermost: &Path) {
        for folder in innermost.ancestors() {
            if self.survey.watched.contains_key(folder) {
                break;
            }
            self.survey
                .watched
                .insert(folder.to_owned(), (FileStamp::read(&self.survey.root.join(folder)), None));
        }
    }

    fn is_foreign(&self, target: &Path) -> bool {
        !target.starts_with(&self.survey.root) && !self.survey.root.starts_with(target)
    }

    fn in_project<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.inner).unwrap_or(path)
    }
}
