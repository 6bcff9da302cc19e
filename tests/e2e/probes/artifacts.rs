//! `--audit-dir`, and the paths of outputs.

use crate::support::Project;

const SPEC: &str =
    r#"RSpec.describe("A") { it("runs") { File.write("ran", $LOADED_FEATURES.grep(/probes/) * "\n") } }"#;

#[test]
fn an_audit_saves_everything() {
    let project = Project::new().file("spec/a_spec.rb", SPEC);
    project
        .qa("rspec --audit-dir out/audit --save-junit out/audit/junit.xml --save-trace also.json")
        .exits(0);
    for (name, text) in [
        ("results.tapj", r#""type":"final""#),
        ("junit.xml", "<testcase"),
        ("flamegraph.svg", "Flame graph"),
        ("icegraph.svg", "Icicle graph"),
        ("stacktraces.txt", "boot;"),
        ("report.html", "<html"),
        ("palette.map", "boot->rgb("),
        ("trace.json", "A runs"),
    ] {
        assert!(project.read(&format!("out/audit/{name}")).contains(text), "{name}");
    }
    assert_eq!(project.read("also.json"), project.read("out/audit/trace.json"));
    project.qa("rspec --audit-dir out/audit").exits(0);
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_tests() {
    let project = Project::new().file("spec/a_spec.rb", SPEC).file("taken", "a file");
    for flag in
        ["audit-dir", "save-flamegraph", "save-icegraph", "save-stacktraces", "save-palette", "save-trace"]
    {
        project.qa(&format!("rspec --{flag} taken/out")).exits(70).says("cannot write taken/out");
    }
    project.qa("rspec --save-trace out --save-flamegraph out").exits(64).says("named for two outputs");
    assert!(!project.exists("ran"));
}

#[test]
fn probes_that_were_not_asked_for_are_not_loaded() {
    let project = Project::new().file("spec/a_spec.rb", SPEC);
    project.qa("rspec --errors-capture-locals=false").exits(0);
    let loaded = project.read("ran");
    assert!(loaded.ends_with("/probes.rb") && loaded.lines().count() == 1, "{loaded}");
}
