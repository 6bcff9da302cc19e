//! Which run `qa report` takes, and where it writes.

use super::sample::shop;
use crate::support::Project;

#[test]
fn it_takes_the_last_run_unless_told_another() {
    let project = shop().file("spec/till_spec.rb", "RSpec.describe('Till') { it('opens') {} }");
    project.qa("rspec spec/till_spec.rb --suite-label quick").exits(0);
    project.qa("report -o deep/er/last.html").exits(0).says("wrote run 2 to deep/er/last.html");
    assert!(project.read("deep/er/last.html").contains("<title>Passed"));
    project.qa("report 1 -o -").exits(0).says("<title>Failed");
    project.qa("rspec spec/cart_spec.rb").exits(1);
    project.qa("report --suite-label quick -o quick.html").exits(0).says("run 2");

    project.qa("report 9 -o none.html").exits(64).says("no run \"9\"");
    project.qa("report --suite-label slow -o none.html").exits(64).says("no run with the label");
    assert!(!project.exists("none.html"));
    project.qa("report -o spec").exits(70).says("cannot write spec");

    let archive = qa_archive::Archive::open(&project.path(".qa")).unwrap().path().to_owned();
    project.qa(&format!("report -o {}", archive.display())).exits(64).says("is the archive itself");
    project.qa("runs").exits(0).says("quick");
}

#[test]
fn it_says_when_nothing_is_archived() {
    let project = Project::new();
    project.qa("report -o report.html").exits(64).says("No runs are archived");
    assert!(!project.exists("report.html"));
}

#[test]
fn a_run_saves_its_own_page() {
    let project = shop();
    project.qa("rspec --save-html out/run.html --archive=false").exits(1);
    assert!(project.read("out/run.html").contains("<title>Failed"));
}
