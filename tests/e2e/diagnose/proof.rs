//! `repro` and `verify`, before and after a fix.

use super::planted::plant;

const SUITE: &str = "test/orders_test.rb";
const POLLUTION: &str = "$currency = :euro";

#[test]
fn repro_exits_as_git_bisect_expects() {
    let planted = plant("minitest polluter 1 6");
    let repro = || planted.project.qa("flaky repro victim --runs 20");
    repro().exits(1).says("REPRODUCED").says("$currency.nil?").says("qa flaky diagnose");
    planted.edit(SUITE, POLLUTION, "nil");
    repro().exits(0).says("in 20 runs").says("rate of 21% or more");
    planted.edit(SUITE, "$currency.nil?", "raise(IOError)");
    repro().exits(125).says("in another way").says("IOError");
    planted.edit(SUITE, "raise(IOError)", "skip");
    repro().exits(125).says("skipped");
    planted.edit(SUITE, "test_victim", "test_renamed");
    repro().exits(125).says("no longer has");
    planted.edit(SUITE, "class ", "class (");
    repro().exits(125).says("does not load");
    planted.project.qa("flaky repro nobody").exits(125);
}

#[test]
fn verify_runs_as_often_as_the_rate_asks_and_in_the_order_that_failed() {
    let planted = plant("minitest polluter 2 6");
    let project = &planted.project;
    project.qa("minitest OrdersTest#test_victim --runs 20").exits(0);
    let flaky = project.qa("flaky show victim --format json").json();
    planted.diagnose("");
    project.qa("flaky show victim").says("order, as diagnosed");
    // More tests shuffle the class anew, which is no fix.
    for number in 0..4 {
        planted.edit(SUITE, "  def test_victim", &format!("  def test_new_{number}; end\n  def test_victim"));
        project.qa("flaky verify victim").exits(1).says("NOT FIXED");
    }
    planted.edit(SUITE, POLLUTION, "nil");
    let proof = project.qa("flaky verify victim --format json").exits(0).json();
    assert_eq!((&proof["verdict"], &proof["runs_needed"]), (&"fixed".into(), &flaky["runs_to_reproduce"]));
    assert_eq!(proof["evidence"][0]["runs"], proof["runs_needed"]);
    project.qa("flaky verify victim --runs 3").exits(125).says("UNPROVEN");
}

#[test]
fn verify_without_a_diagnosis_uses_the_recorded_company_and_says_so() {
    let planted = plant("rspec polluter 1 6");
    planted.project.qa("flaky verify victim").exits(1);
    planted.edit("spec/orders_spec.rb", POLLUTION, "nil");
    planted.project.qa("flaky verify victim").exits(0).says("No diagnosis");
}
