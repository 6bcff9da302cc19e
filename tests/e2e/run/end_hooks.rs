//! What a suite runs at its end sees what its tests did.

use crate::support::{Project, Ruby};

/// Two spec files that each add to `SEEN`, after `helper`.
fn specs(helper: &str) -> Project {
    let spec = |name| {
        format!("require 'spec_helper'; RSpec.describe('{name}') {{ it('runs') {{ SEEN << '{name}' }} }}")
    };
    let project = Project::new().file("spec/spec_helper.rb", &format!("SEEN = []\n{helper}\n"));
    project.file("spec/a_spec.rb", &spec("a")).file("spec/b_spec.rb", &spec("b"))
}

const LOG: &str = "File.open('log', 'a') { |log| log.puts SEEN.sort.join }";

fn sorted_log(project: &Project) -> Vec<String> {
    let mut lines: Vec<_> = project.read("log").lines().map(str::to_owned).collect();
    lines.sort();
    std::fs::remove_file(project.path("log")).unwrap();
    lines
}

#[test]
fn the_projects_exit_hook_sees_every_test_once() {
    for hook in ["at_exit { LOG }", "Kernel.at_exit { LOG }", "END { LOG }", "trap('EXIT') { LOG }"] {
        let project = specs(&hook.replace("LOG", LOG));
        project.run("rspec").expect(0, "2 pass").says("spec/spec_helper.rb");
        assert_eq!(sorted_log(&project), ["ab"], "{hook}");
    }
}

#[test]
fn with_jobs_chosen_each_worker_has_its_own_hook_and_says_so() {
    let project = specs(&format!("at_exit {{ {LOG}; exit 3 if SEEN.include?('b') }}"));
    project
        .run("rspec --jobs 2")
        .expect(3, "2 pass")
        .says("only that worker's tests")
        .says("--jobs 1 --squash all");
    assert_eq!(sorted_log(&project).concat().len(), 2);
    let forked = project.run("rspec --jobs 2 --squash file");
    assert!(forked.notes("warning")[0].contains("may not see what the tests did"), "{}", forked.output);
}

#[test]
fn a_gems_hook_is_not_trusted_for_its_name() {
    for hook in ["at_exit { LOG }", "RSpec.configuration.after(:suite) { LOG }"] {
        let project =
            specs("require 'webmock/rspec'").file("../gem/webmock/rspec.rb", &hook.replace("LOG", LOG));
        project.run("rspec -I ../gem").expect(0, "2 pass").says("webmock/rspec.rb:1");
        assert_eq!(sorted_log(&project).concat().len(), 2, "{hook}");
    }
    let real = specs("require 'webmock/rspec'").run("rspec");
    assert_eq!(real.suite()["extra"]["settings"]["squash"], "file", "{}", real.output);
}

#[test]
fn a_listener_and_a_hook_from_before_the_suite_see_tests() {
    let listener =
        "RSpec.configuration.reporter.register_listener(Class.new { def close(_); LOG; end }.new, :close)";
    for helper in [listener, "RSpec.configuration.before(:suite) { at_exit { LOG } }"] {
        let project = specs(&helper.replace("LOG", LOG));
        project.run("rspec --jobs 1").expect(0, "2 pass").says("must see what the tests did");
        assert_eq!(sorted_log(&project), ["ab"], "{helper}");
    }
}

test_on_every_ruby!(only_a_hook_that_could_read_the_tests_state_changes_the_mode);
fn only_a_hook_that_could_read_the_tests_state_changes_the_mode(ruby: &Ruby) {
    let project = specs("").on(ruby);
    for (helper, squash) in [
        ("TMP = 'tmp/x'; at_exit { begin; Dir.rmdir(TMP); rescue Errno::ENOENT; end }", "file"),
        ("dir = Dir.pwd; at_exit { File.write(File.join(dir, 'done'), '') unless $! }", "file"),
        ("count = 0; at_exit { puts count }", "all"),
        ("at_exit { puts $count }", "all"),
        ("at_exit { puts @count }", "all"),
        ("def report; end; at_exit { report }", "all"),
    ] {
        project.write("spec/spec_helper.rb", &format!("SEEN = []\n{helper}\n"));
        let run = project.run("rspec");
        assert_eq!(run.expect(0, "2 pass").suite()["extra"]["settings"]["squash"], squash, "{helper}");
    }
}

#[test]
fn minitests_hooks_come_where_they_do_natively() {
    let helper = format!(
        "require 'minitest/autorun'; SEEN = []; Minitest.after_run {{ {LOG} }}; at_exit {{ SEEN << '0' }}"
    );
    let test = |name| {
        format!("require 'helper'; describe('{name}') {{ it('runs') {{ SEEN << \"{name}#{{SEEN[0]}}\" }} }}")
    };
    let project = Project::new()
        .file("test/helper.rb", &helper)
        .file("test/a_test.rb", &test("a"))
        .file("test/b_test.rb", &test("b"));
    project.sh("ruby -Itest -e 'require \"a_test\"; require \"b_test\"'").exits(0);
    project.run("minitest").expect(0, "2 pass");
    assert_eq!(sorted_log(&project), ["0a0b0", "0a0b0"]);
}

#[test]
fn one_job_with_no_squash_boundaries_is_one_process() {
    let project = Project::new()
        .file("spec/a_spec.rb", "PID = $$; RSpec.describe('A') { it('b') { expect($$).to eq PID } }");
    project.run("rspec --jobs 1 --squash all").expect(0, "1 pass");
}

#[test]
fn after_run_hooks_of_a_red_run_find_no_error() {
    let test = "require 'minitest/autorun'; Minitest.after_run { File.write('log', $!.inspect) }
                describe('a') { it('fails') { flunk } }";
    let project = Project::new().file("test/a_test.rb", test);
    for flags in ["", "--squash file"] {
        project.run(&format!("minitest {flags}")).expect(1, "1 fail");
        assert_eq!(sorted_log(&project), ["nil"], "{flags}");
    }
}
