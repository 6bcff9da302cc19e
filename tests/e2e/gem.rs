//! The gems that `script/package` builds, installed as `docs/install.md` says, in a project outside the checkout.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Project, QA, Ruby, repository, shared_folder};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The gems are in `../pkg`, there is an empty gem home, and no `qa` is on PATH.
fn project() -> Project {
    let project = Project::fixture("run/cart").with_fixture("run/rspec");
    let gems = shared_folder("gems", |folder| {
        // A release is stripped too, and compressing the binary is most of the work.
        let binary = project.outside("qa");
        project.spawn(project.command("strip").arg("-o").arg(&binary).arg(QA)).wait().exits(0);
        // With this process's environment, which leads to Cargo.
        let mut package = Command::new(repository().join("script/package"));
        project.spawn(package.arg("--binary").arg(binary).arg("--out").arg(folder)).wait().exits(0);
    });
    symlink(gems, project.outside("pkg")).unwrap();
    fs::remove_file(project.outside("bin/qa")).unwrap();

    let path = project.sh("echo \"$PATH\"").stdout;
    let others = std::env::split_paths(path.trim()).filter(|folder| !folder.join("qa").exists());
    let home = project.outside("gems");
    let path = std::env::join_paths([home.join("bin")].into_iter().chain(others)).unwrap();
    project.env("GEM_HOME", home).env("PATH", path)
}

#[test]
fn the_gemfile_recipe_gives_bundle_exec_qa_with_hooks_and_notices() {
    let recipe = format!("gem \"qa-tool\", \"= {VERSION}\", group: :test, require: false");
    assert!(fs::read_to_string(repository().join("docs/install.md")).unwrap().contains(&recipe));
    let project = project()
        .file("Gemfile", &format!("gem 'rspec'\n{recipe}"))
        .file("spec/hooks_spec.rb", "require 'qa'\nQA.after_run { File.write('after_run', '') }");
    project.sh("mkdir -p vendor/cache && cp ../pkg/qa-tool-*.gem vendor/cache").exits(0);
    project
        .sh("bundle config set --local no_prune true && bundle config set --local cache_all_platforms true")
        .exits(0);
    project.sh("bundle install --local --no-cache").exits(0);

    project.sh("bundle exec rspec").exits(1).says("4 examples, 1 failure");
    assert!(!project.exists("after_run"));
    project
        .sh("bundle exec qa rspec")
        .exits(1)
        .says("3 passed, 1 failed")
        .says("\nbundle exec qa rspec --seed");
    assert!(project.exists("after_run"));

    let notice = project.sh("cat \"$(bundle info qa-tool --path)\"/{LICENSE,NOTICE}");
    notice
        .exits(0)
        .says("\ninferno ")
        .says("COMMON DEVELOPMENT AND DISTRIBUTION LICENSE")
        .says("Apache License")
        .says("SQLite is in the public domain");
    notice.never_says("\ninsta ").never_says("\nserde_derive ");
}

test_on_every_ruby!(the_platforms_gem_installs_and_becomes_the_binary);
fn the_platforms_gem_installs_and_becomes_the_binary(ruby: &Ruby) {
    let project = project().on(ruby).file("spec/pid_spec.rb", "File.write('parent', Process.ppid.to_s)");
    // PATH is fixed here, so the Ruby is named by its prefix.
    let bin =
        if let Ruby::Prefix(prefix) = ruby { format!("{}/bin:", prefix.display()) } else { String::new() };
    // conda-forge's gemrc names a gem home that would beat GEM_HOME.
    let install = format!("gem install --local -N -i $GEM_HOME ../pkg/qa-tool-{VERSION}-*.gem");
    let output = project
        .sh(&format!("PATH={bin}$PATH; {install} && echo -n $$ >launcher && exec qa rspec -e 'is a fifth'"));
    output.exits(0).says("1 passed");
    assert_eq!(project.read("parent"), project.read("launcher"));
}

#[test]
fn the_gem_with_no_binary_finds_one_on_path_or_says_how_to_get_it() {
    let project = project();
    project.sh(&format!("gem install --local --no-document ../pkg/qa-tool-{VERSION}.gem")).exits(0);
    project.sh("qa rspec").exits(70).says("cargo install");
    symlink(QA, project.outside("bin/qa")).unwrap();
    project.sh("../gems/bin/qa rspec").exits(1).says("3 passed, 1 failed");
}
