//! Any fix changes the coderef, and nothing that a run leaves behind does. These use the real git.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use qa_coderef::Snapshot;
use tempfile::TempDir;

struct Project {
    scratch: TempDir,
    root: PathBuf,
}

#[derive(Clone, Copy, Debug)]
enum Layout {
    Repository,
    Subfolder,
    NoCommit,
    Ignored,
    NoGit,
}

const LAYOUTS: [Layout; 5] =
    [Layout::Repository, Layout::Subfolder, Layout::NoCommit, Layout::Ignored, Layout::NoGit];

fn git(folder: &Path, arguments: &str) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=qa", "-c", "user.email=qa@example.com", "-c", "protocol.file.allow=always"])
        .args(arguments.split(' '))
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn commit(folder: &Path) {
    for arguments in ["init -q", "add -A", "commit -qm work"] {
        git(folder, arguments);
    }
}

impl Project {
    fn new(layout: Layout) -> Self {
        let scratch = TempDir::new().unwrap();
        let outer = scratch.path().join("outer");
        let project = Self { root: outer.join("app"), scratch };
        for path in
            ["lib/cart.rb", "spec/fixtures/cart.yml", "spec/fixtures/a.json", "views/a.erb", "rates.csv"]
        {
            project.write(path, "first");
        }
        project.write(".gitignore", "ignored.txt\n");
        match layout {
            Layout::Repository => commit(&project.root),
            Layout::Subfolder => commit(&outer),
            Layout::NoCommit => drop(git(&project.root, "init -q")),
            Layout::Ignored => {
                project.write("../.gitignore", "app/\n*.rb\n");
                commit(&outer);
            }
            Layout::NoGit => {}
        }
        project
    }

    fn write(&self, path: &str, content: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn snapshot(&self, outputs: &[&str]) -> Snapshot {
        let outputs: Vec<PathBuf> = outputs.iter().map(|path| self.root.join(path)).collect();
        Snapshot::take(&self.root, &outputs, Some(&self.root.join(".qa/leftovers.json"))).unwrap()
    }

    /// The run's coderef, and whether its code changed.
    fn run(&self, tests: impl FnOnce()) -> (String, bool) {
        let snapshot = self.snapshot(&[]);
        tests();
        (snapshot.coderef().to_owned(), snapshot.changed_since())
    }

    fn coderef(&self) -> String {
        let (coderef, changed) = self.run(|| {});
        assert!(!changed);
        coderef
    }
}

#[test]
fn a_clean_tree_is_its_commit() {
    for layout in [Layout::Repository, Layout::Subfolder] {
        let project = Project::new(layout);
        project.write("ignored.txt", "x");
        assert_eq!(project.coderef(), git(&project.root, "rev-parse HEAD"));
        assert!(!project.root.join(".qa").exists());
    }
}

#[test]
fn every_fix_changes_it() {
    for layout in LAYOUTS {
        let project = Project::new(layout);
        let mut seen = HashSet::from([project.coderef()]);
        for path in [
            "lib/cart.rb",
            "spec/fixtures/cart.yml",
            "views/a.erb",
            "rates.csv",
            ".env",
            "new folder/né\nw.txt",
            "lib/log/format.rb",
            "spec/fixtures/access.log",
        ] {
            for content in ["second", "thirds"] {
                project.write(path, content);
                assert!(seen.insert(project.coderef()), "{layout:?}: {path}");
            }
        }
        fs::remove_file(project.root.join("spec/fixtures/a.json")).unwrap();
        assert!(seen.insert(project.coderef()), "{layout:?}: deletion");
        for target in ["lib/cart.rb", "views/a.erb"] {
            symlink(target, project.root.join("link")).unwrap();
            assert!(seen.insert(project.coderef()), "{layout:?}: link");
            fs::remove_file(project.root.join("link")).unwrap();
        }
    }
}

#[test]
fn staging_and_the_checkouts_place_do_not() {
    let project = Project::new(Layout::Repository);
    project.write("lib/cart.rb", "second");
    project.write("lib/new/one.rb", "new");
    let unstaged = project.coderef();
    git(&project.root, "add -A");
    assert_eq!(project.coderef(), unstaged);
    assert_eq!(Project::new(Layout::NoGit).coderef(), Project::new(Layout::NoGit).coderef());
}

#[test]
fn fixes_that_git_status_hides_change_it() {
    let (project, library) = (Project::new(Layout::Repository), Project::new(Layout::Repository));
    git(&project.root, &format!("submodule -q add {} vendor/shop", library.root.display()));
    project.write("../common/a.rb", "first");
    symlink(project.scratch.path().join("outer/common"), project.root.join("common")).unwrap();
    commit(&project.root);
    git(&project.root, "update-index --assume-unchanged lib/cart.rb");
    let mut seen = HashSet::from([project.coderef()]);
    for path in ["vendor/shop/lib/cart.rb", "vendor/shop/new.rb", "../common/a.rb", "lib/cart.rb"] {
        for content in ["second", "third"] {
            project.write(path, content);
            assert!(seen.insert(project.coderef()), "{path}");
        }
    }
    for content in ["fourth", "fifth"] {
        project.write("vendor/shop/new.rb", content);
        commit(&project.root.join("vendor/shop"));
        assert!(seen.insert(project.coderef()));
    }
}

#[test]
fn a_fix_beside_the_project_changes_it() {
    let project = Project::new(Layout::Subfolder);
    let before = project.coderef();
    project.write("../gems/money.rb", "new");
    assert_ne!(project.coderef(), before);
}

#[test]
fn leftovers_change_nothing() {
    for layout in LAYOUTS {
        let project = Project::new(layout);
        project.write("seeded-counter", "0");
        fs::create_dir(project.root.join("empty")).unwrap();
        let first = project.coderef();
        for round in ["1", "2", "3"] {
            let outcome = project.run(|| {
                for path in
                    ["log/test.log", "tmp/a.rb", "counter.txt", "seeded-counter", "empty/a", "spec/n.json"]
                {
                    project.write(path, round);
                }
                project.write(&format!("shots/{round}.png"), round);
            });
            assert_eq!(outcome, (first.clone(), false), "{layout:?}, run {round}");
            // These come from another runner, between qa's runs.
            project.write("coverage/index.html", round);
            project.write("db/test.sqlite3", round);
            project.write(&format!("out/{round}.xml"), "<?xml version='1.0'?>\n<testsuite/>");
        }
        project.write("counter.txt", "edited");
        assert_ne!(project.coderef(), first, "{layout:?}");
    }
}

#[test]
fn outputs_stay_out_in_later_runs() {
    let project = Project::new(Layout::Repository);
    let first = project.snapshot(&["trace.json", "history", "."]);
    assert!(!first.changed_since());
    project.write("trace.json", "written last");
    project.write("history/archive", "written last");
    assert_eq!(project.coderef(), first.coderef());
    project.write("rates.csv", "second");
    assert_ne!(project.coderef(), first.coderef());
}

#[test]
fn an_edit_during_a_run_is_noticed_and_not_forgotten() {
    for layout in LAYOUTS {
        for path in
            ["lib/cart.rb", "lib/new.rb", "spec/fixtures/cart.yml", "spec/fixtures/a.json", "views/a.erb"]
        {
            let project = Project::new(layout);
            let (before, changed) = project.run(|| project.write(path, "fixed"));
            assert!(changed, "{layout:?}: {path}");
            assert_ne!(project.coderef(), before, "{layout:?}: {path}");
        }
    }
}

#[test]
fn code_that_was_put_back_has_changed_but_a_touched_lockfile_has_not() {
    let project = Project::new(Layout::Repository);
    project.write("Gemfile.lock", "gems");
    commit(&project.root);
    for path in ["Gemfile.lock", "lib/cart.rb"] {
        File::open(project.root.join(path)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert!(!project.run(|| project.write("Gemfile.lock", "gems")).1);
    assert!(project.run(|| ["edited", "first"].iter().for_each(|text| project.write("lib/cart.rb", text))).1);
}

#[test]
fn a_tracked_file_that_every_run_writes_becomes_a_leftover() {
    let project = Project::new(Layout::Repository);
    let runs: Vec<_> =
        (0..5).map(|run| project.run(|| project.write("rates.csv", &run.to_string()))).collect();
    assert_eq!(
        runs.iter().map(|(_, changed)| *changed).collect::<Vec<_>>(),
        [true, true, false, false, false]
    );
    assert_eq!(runs[2].0, runs[4].0);
}

#[test]
fn a_huge_file_counts_by_its_size_and_a_pipe_is_not_opened() {
    let project = Project::new(Layout::NoGit);
    assert!(Command::new("mkfifo").arg(project.root.join("pipe")).status().unwrap().success());
    let sized = |size: u64| {
        File::create(project.root.join("dump.bin")).unwrap().set_len(size).unwrap();
        project.coderef()
    };
    assert_ne!(sized(1 << 34), sized(1 << 35));
}

/// Files that were written a moment before a snapshot always get a second scan. These are older.
#[test]
fn stamps_alone_reveal_changes_to_a_settled_project() {
    let paths = ["lib/cart.rb", "lib/new.rb", "empty/new.rb", "spec/fixtures/new/a.yml"];
    let projects = paths.map(|_| Project::new(Layout::Repository));
    projects.iter().for_each(|project| fs::create_dir(project.root.join("empty")).unwrap());
    std::thread::sleep(std::time::Duration::from_millis(50));
    for (project, path) in projects.iter().zip(paths) {
        assert!(project.run(|| project.write(path, "fixed")).1, "{path}");
    }
}
