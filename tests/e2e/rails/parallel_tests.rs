//! Suites that were written for parallel_tests, with the real gem.

use crate::support::Project;

#[test]
fn rspec_parallel_stands_in_for_rspec_and_the_gems_loggers_are_dropped_quietly() {
    let options = "
        --tag ~slow
        --format ParallelTests::RSpec::RuntimeLogger --out tmp/parallel_runtime_rspec.log
        --format ParallelTests::RSpec::SummaryLogger --out tmp/summary.log
        ";
    let spec = r#"RSpec.describe("A") { it("is quick", :quick) {}; it("is slow", :slow) {} }"#;
    let project = Project::new().file(".rspec", "--tag ~quick").file(".rspec_parallel", options);
    let run = project.file("spec/a_spec.rb", spec).run("rspec");
    assert_eq!(run.expect(0, "1 pass").labels(), ["is quick"]);
    assert_eq!(run.notes("warning"), [""; 0]);
}

#[test]
fn the_run_once_recipe_works_though_the_suite_never_requires_the_gem() {
    let helper = r#"
        def log(text) File.write("order.log", text + "\n", mode: "a") end
        done = "setup-#{Process.ppid}"
        if ParallelTests.first_process?
          log "set up"
          File.write(done, "")
        else
          sleep 0.01 until File.exist?(done)
        end
        at_exit do
          if ParallelTests.first_process?
            ParallelTests.wait_for_other_processes_to_finish
            log "torn down"
          end
        end
        "#;
    // The first worker finishes second, and must wait for the last.
    let spec = r#"
        RSpec.describe "A" do
          it "runs" do
            File.write("up#{ENV["QA_WORKER"]}", "")
            sleep 0.01 until Dir["up?"].size == 3
            sleep(ParallelTests.last_process? ? 1 : 0.3) unless ENV["TEST_ENV_NUMBER"] == "2"
            log "last" if ParallelTests.last_process?
          end
        end
        "#;
    let project = Project::new().file(".rspec", "--require helper").file("spec/helper.rb", helper);
    for name in ["a", "b", "c"] {
        project.write(&format!("spec/{name}_spec.rb"), spec);
    }
    project.run("rspec --jobs 3").expect(0, "3 pass");
    assert_eq!(project.read("order.log"), "set up\nlast\ntorn down\n");
}
