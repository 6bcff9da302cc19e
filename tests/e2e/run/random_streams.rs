//! Forks do not repeat each other's random numbers, and a seed still reproduces them.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::{Project, Ruby};

/// Three files of two examples. Each example prints what `draw` gave it, and what that gave its group's hook.
fn project(helper: &str, draw: &str) -> Project {
    let project = Project::new().file("spec/spec_helper.rb", helper);
    for name in ["a", "b", "c"] {
        let body = format!(
            "before(:all) {{ @n = {draw} }}; 2.times {{ |i| it(i.to_s) {{ puts {draw}; puts @n if i == 0 }} }}"
        );
        project.write(
            &format!("spec/{name}_spec.rb"),
            &format!("require 'spec_helper'; RSpec.describe('{name}') {{ {body} }}"),
        );
    }
    project
}

#[track_caller]
fn draws(project: &Project, flags: &str) -> BTreeMap<String, String> {
    let run = project.run(&format!("rspec {flags}"));
    let draws: BTreeMap<_, _> =
        run.expect(0, "6 pass").tests.iter().map(|test| (test.id().to_owned(), test.output())).collect();
    assert_eq!(
        draws.values().flat_map(|lines| lines.lines()).collect::<BTreeSet<_>>().len(),
        9,
        "{flags}: {draws:?}"
    );
    draws
}

test_on_every_ruby!(the_runs_seed_gives_each_test_its_own_numbers_in_every_mode);
fn the_runs_seed_gives_each_test_its_own_numbers_in_every_mode(ruby: &Ruby) {
    let helper = "Kernel.srand RSpec.configuration.seed; OWN = Random.new(RSpec.configuration.seed)";
    let project = project(helper, "[rand, OWN.rand].join").on(ruby);
    let first = draws(&project, "--seed 7 --jobs 2");
    assert_eq!(draws(&project, "--seed 7 --jobs 3 --squash all"), first);
    assert_ne!(draws(&project, "--seed 8 --jobs 2"), first);
}

#[test]
fn a_fixed_seed_or_none_is_not_started_again_in_each_fork() {
    for (helper, draw) in [("srand 42", "rand"), ("OWN = Random.new(42)", "OWN.rand")] {
        let project = project(helper, draw);
        assert_eq!(draws(&project, "--jobs 2"), draws(&project, "--jobs 2 --squash all"), "{helper}");
        draws(&project, "--jobs 2 --squash none");
    }
    draws(&project("OWN = Random.new", "OWN.rand"), "--jobs 2");
}

#[test]
fn a_generator_that_a_test_file_seeds_for_itself_keeps_its_numbers() {
    let spec =
        "own = Random.new(1); RSpec.describe('A') { it('b') { expect(own.rand).to eq Random.new(1).rand } }";
    Project::new().file("spec/a_spec.rb", spec).file("spec/b_spec.rb", spec).run("rspec").expect(0, "2 pass");
}

#[test]
fn the_tests_of_a_minitest_class_do_not_repeat_each_other() {
    let test = "require 'minitest/autorun'; describe('A') { 2.times { it('draws') { puts rand } } }";
    let run = Project::new().file("test/a_test.rb", test).run("minitest --squash none");
    assert_ne!(run.expect(0, "2 pass").tests[0].output(), run.tests[1].output());
}
