//! A test's id reruns it today, and its key follows it through history.

use std::collections::BTreeMap;

use super::samples::{SAMPLES, specs};
use crate::support::{Project, Run};

fn rerun(project: &Project, run: &Run) -> Run {
    let command = run.end()["extra"]["rerun"].as_str().unwrap();
    assert_eq!(run.lines().last(), Some(&command));
    // Through a shell, as a user would paste it.
    let words = project.sh(&format!("printf '%s\\0' {}", command.strip_prefix("qa ").unwrap())).stdout;
    project.run(&shlex::try_join(words.split_terminator('\0')).unwrap())
}

/// Tests print who they are, since their labels and ids may change.
fn keys(run: &Run) -> BTreeMap<String, String> {
    run.tests
        .iter()
        .map(|test| (test.output(), test.key().to_owned()))
        .filter(|(who, _)| !who.is_empty())
        .collect()
}

#[test]
fn the_rerun_command_reruns_the_failures_and_no_more() {
    for sample in SAMPLES {
        let project = sample.project();
        let run = project.run(sample.framework);
        let again = rerun(&project, &run);
        again.expect(1, "1 fail").test(sample.failing.0);
        assert_eq!(again.suite()["seed"], run.suite()["seed"]);
    }
}

#[test]
fn the_rerun_command_survives_odd_names() {
    let project = Project::fixture("hazards/odd_file_names");
    rerun(&project, &project.run("rspec")).expect(1, "1 fail");

    let project = Project::new().file(
        "checks/odd.rb",
        r#"describe("Cart#total $(x)") { it("isn't *free*; or [1:2] `it` a.rb:3") { flunk }; it("passes") {} }"#,
    );
    rerun(&project, &project.run("minitest checks/odd.rb")).expect(1, "1 fail");

    let project = Project::fixture("hazards/test_unit_faults");
    // Two of its tests have one id, which selects both.
    rerun(&project, &project.run("test-unit")).expect(1, "1 pass, 5 fail, 1 error");
}

#[test]
fn the_rerun_command_finds_shared_and_inherited_tests() {
    for (name, framework, counts) in
        [("shared_examples", "rspec", "2 fail"), ("inherited_minitest", "minitest", "2 fail")]
    {
        let project = Project::fixture(&format!("hazards/{name}"));
        rerun(&project, &project.run(framework)).expect(1, counts);
    }
}

#[test]
fn rspec_keys_survive_edits_and_another_checkout() {
    let examples =
        "it('same') { print 1 }\nit('same') { print 2 }\nit { print 3; expect(Object.new).not_to be_nil }
                    describe(Object.new) { it('is inside') { print 4 } }";
    let before = keys(&specs(&[examples]).run("rspec"));
    let after = keys(
        &specs(&[&format!("\nit('is new') {{}}\nit {{ expect(1).to eq(1) }}\n{examples}")]).run("rspec"),
    );
    assert_eq!(before.len(), 4);
    assert_ne!(before["1"], before["2"]);
    assert_eq!(before, after);
}

#[test]
fn minitest_keys_survive_a_new_sibling_and_a_narrower_selection() {
    let project = |first: &str| {
        let specs =
            format!("describe('A') {{ {first}\nit('same') {{ print 1 }}\nit('same') {{ print 2 }} }}");
        Project::new().file("test/a_test.rb", &specs)
    };
    let before = keys(&project("").run("minitest"));
    assert_eq!(before.len(), 2);
    assert_eq!(before, keys(&project("it('is new') {}").run("minitest")));
    assert_eq!(before["2"], keys(&project("").run("minitest test/a_test.rb:3"))["2"]);
}

#[test]
fn a_failure_says_where_it_is_without_the_frameworks_frames() {
    for sample in SAMPLES {
        let (id, line) = sample.failing;
        let run = sample.project().run(sample.framework);
        let exception = &run.test(id)["exception"];
        assert_eq!((&exception["file"], &exception["line"]), (&sample.cart.into(), &line.into()));
        assert_eq!(exception["backtrace"].as_array().unwrap().len(), 1, "{exception}");
        run.says(&format!("> {line} │")).says("Cart.total(100)").never_says("/gems/");
    }
}
