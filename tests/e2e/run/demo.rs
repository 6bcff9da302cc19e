//! `script/demo` keeps its promises.

use crate::support::{Project, QA, repository};

#[test]
fn the_demo_explains_a_failure_and_names_the_flaky_tests_polluter() {
    let project = Project::new().env("QA_BINARY", QA);
    let output = project.spawn(&mut project.command(repository().join("script/demo"))).wait();
    output.exits(0).says("+2 x scone     $3.25").says("1 flaky test").says("spec/price_spec.rb[1:4]");
}
