//! qa removes the scratch folders that killed runs left behind.

use std::fs;

use super::samples::specs;
use crate::support::wait_until;

#[test]
fn an_abandoned_scratch_folder_goes_and_a_live_one_stays() {
    let project = specs(&[
        "it('waits') { File.write('first', 'x'); sleep 0.05 until File.exist?('done') }",
        "it('waits') { sleep 0.05 until File.exist?('done') }",
    ]);
    let mut first = project.start("rspec spec/a_spec.rb");
    first.wait_for_file("first");
    let folders = fs::read_dir(project.outside("tmp")).unwrap().map(|entry| entry.unwrap().path());
    let live = folders.into_iter().find(|folder| folder.join("workers").exists()).unwrap();
    // A copy has all that a killed run leaves, and no process that holds it.
    let abandoned = project.outside("tmp/qa-killed");
    project.sh(&format!("cp -a {} {}", live.display(), abandoned.display()));
    assert!(abandoned.join("workers").exists());

    let second = project.start("rspec spec/b_spec.rb");
    assert!(wait_until(|| !abandoned.exists()));
    project.write("done", "");
    first.finish().expect(0, "1 pass");
    second.finish().expect(0, "1 pass");
}
