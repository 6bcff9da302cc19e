//! `--failed`.

use crate::support::Project;

/// A test fails while there is a file of its name. Two share a file with one that never does.
fn suite(framework: &str) -> Project {
    let body = |name: &str| format!("raise 'broken' if File.exist?('../{name}')");
    let file = |group: &str, names: &[&str]| {
        let (head, test) = match framework {
            "rspec" => (format!("RSpec.describe '{group}' do"), "it 'test_NAME' do"),
            "minitest" => {
                (format!("require 'minitest/autorun'\nclass {group} < Minitest::Test"), "def test_NAME")
            }
            _ => (format!("require 'test/unit'\nclass {group} < Test::Unit::TestCase"), "def test_NAME"),
        };
        let tests: String = names
            .iter()
            .map(|name| format!("{}\n{}\nend\n", test.replace("NAME", name), body(name)))
            .collect();
        format!("raise 'unloadable' if File.exist?('../{group}')\n{head}\n{tests}end\n")
    };
    let kind = if framework == "rspec" { "spec" } else { "test" };
    Project::new()
        .file(&format!("{kind}/one_{kind}.rb"), &file("One", &["a", "b", "c"]))
        .file(&format!("{kind}/two_{kind}.rb"), &file("Two", &["d"]))
}

#[test]
fn runs_what_failed_until_nothing_does() {
    for framework in ["rspec", "minitest", "test-unit"] {
        let (project, failed) = (suite(framework), format!("{framework} --failed"));
        project.qa(&failed).exits(64).says("run once without --failed");
        project.sh("touch ../b ../d").exits(0);
        project.run(framework).expect(1, "2 pass, 2 error");
        project.sh("rm ../d").exits(0);
        assert_eq!(project.run(&failed).expect(1, "1 pass, 1 error").labels(), ["test_b", "test_d"]);
        project.sh("rm ../b").exits(0);
        assert_eq!(project.run(&failed).expect(0, "1 pass").labels(), ["test_b"]);
        project.run(&failed).expect(0, "").says("nothing failed in the last run");
    }
}

#[test]
fn a_file_that_did_not_load_runs_whole() {
    for framework in ["rspec", "minitest"] {
        let project = suite(framework).file("../One", "");
        project.run(framework).expect(1, "1 pass, 1 error");
        project.sh("rm ../One").exits(0);
        assert_eq!(project.run(&format!("{framework} --failed")).labels(), ["test_a", "test_b", "test_c"]);
    }
}

#[test]
fn follows_a_failure_that_has_moved_or_been_renamed() {
    let project = suite("rspec").file("../b", "");
    project.run("rspec").expect(1, "3 pass, 1 error");
    project.sh(r"sed -i '2a it(%q(new)) {}' spec/one_spec.rb").exits(0);
    assert_eq!(project.run("rspec --failed").expect(1, "1 error").labels(), ["test_b"]);
    project.sh("sed -i s/test_b/renamed/ spec/one_spec.rb").exits(0);
    project.run("rspec --failed").expect(1, "3 pass, 1 error");
}

#[test]
fn remembers_failures_that_a_rerun_did_not_reach() {
    let project = suite("minitest").file("../a", "").file("../b", "").file("../d", "");
    project.run("minitest").expect(1, "1 pass, 3 error");
    project.run("minitest --failed --fail-fast --jobs 1").exits(1);
    project.run("minitest --failed").expect(1, "3 error");
    project.run("minitest --failed test/two_test.rb").expect(1, "1 error");
    project.run("minitest --failed --filter test_d").expect(1, "1 error");
    project.sh("rm ../d").exits(0);
    project.run("minitest --failed test/two_test.rb").expect(0, "1 pass");
    assert_eq!(project.run("minitest --failed").labels(), ["test_a", "test_b"]);
}
