//! How tests are spread over workers and processes.

use std::collections::HashSet;

use super::samples::{SAMPLES, await_file, sample, specs};

/// Two examples that can only pass side by side.
fn rendezvous(body: &str) -> [String; 2] {
    [("a", "b"), ("b", "a")].map(|(own, other)| {
        format!(
            "it('{own}') {{ File.write('{own}.here', ''); {}; {body} }}",
            await_file(&format!("{other}.here"))
        )
    })
}

#[test]
fn workers_run_side_by_side_with_the_variables_of_parallel_tests() {
    let [a, b] = rendezvous(
        "print ENV.values_at('QA_WORKER', 'TEST_ENV_NUMBER', 'PARALLEL_TEST_GROUPS', 'DISABLE_SPRING').join('/')",
    );
    for (first_is_1, expected) in [("", ["1//2/1", "2/2/2/1"]), ("true", ["1/1/2/1", "2/2/2/1"])] {
        let run = specs(&[&a, &b]).env("PARALLEL_TEST_FIRST_IS_1", first_is_1).run("rspec --jobs 2");
        let seen: HashSet<_> = run.expect(0, "2 pass").tests.iter().map(|test| test.output()).collect();
        assert_eq!(seen, expected.map(str::to_owned).into());
    }
}

#[test]
fn no_more_workers_start_than_there_is_work_for() {
    assert_eq!(sample("rspec").run("rspec --jobs 16").suite()["extra"]["jobs"], 2);
}

#[test]
fn the_project_boots_once() {
    let [a, b] = rendezvous("");
    let project = specs(&[&a, &b]).file("boot.rb", "File.open('boots', 'a') { |log| log.puts 'boot' }");
    project.run("rspec --jobs 2 -r boot.rb").expect(0, "2 pass");
    assert_eq!(project.read("boots"), "boot\n");
}

#[test]
fn squash_decides_what_shares_a_process() {
    for sample in SAMPLES {
        for (flag, expected) in [("", 2), ("--squash none", 4), ("--squash all", 1)] {
            let spy = "require 'cart'\n%i[total tax].each { |name| Cart.define_singleton_method(name) { |*| print $$ } }";
            let project = sample.project().file("spy.rb", spy);
            let run = project.run(&format!("{} --jobs 1 -r spy.rb {flag}", sample.framework));
            assert_eq!(run.tests.iter().map(|test| test.output()).collect::<HashSet<_>>().len(), expected);
        }
    }
}

#[test]
fn the_biggest_file_goes_first() {
    // In the order of their names, the two small files would take both workers.
    let small =
        "it('is small') { expect(3000.times.any? { File.exist?('big') || !sleep(0.02) }).to be(true) }";
    specs(&[small, small, "9.times { it('is big') { File.write('big', '') } }"])
        .run("rspec --jobs 2")
        .expect(0, "11 pass");
}

#[test]
fn a_free_worker_takes_all_that_a_busy_one_cannot() {
    let waits = format!("it('waits') {{ {} }}\n5.times {{ it('pads') {{}} }}", await_file("3.done"));
    let counts = "it('counts') { File.write(\"#{Dir['*.done'].size + 1}.done\", '') }";
    specs(&[&waits, counts, counts, counts]).run("rspec --jobs 2").expect(0, "9 pass");
}

#[test]
fn serial_files_never_overlap_while_others_run_beside_them() {
    let holds = format!(
        "2.times {{ it('holds') {{ Dir.mkdir('lock'); {}; sleep 0.05; Dir.rmdir('lock') }} }}",
        await_file("free")
    );
    for mode in ["file", "none", "all"] {
        let project = specs(&[&holds, &holds, "it('frees') { File.write('free', '') }"]);
        project
            .run(&format!("rspec --jobs 3 --squash {mode} --serial 'spec/[ab]_spec.rb'"))
            .expect(0, "5 pass");
    }
}

#[test]
fn a_timeout_shows_where_each_thread_stood() {
    let hangs = "it('hangs') do\nqueue = Queue.new\nThread.new { queue.pop }\nputs 'waiting'\nsleep\nend\nit('passes') {}";
    let project = specs(&[hangs]);
    let run = project.run(&format!("rspec {}", project.timeout_flag()));
    run.expect(1, "1 pass, 1 error").says("spec/a_spec.rb:4").says("waiting");
    let test = run.test("hangs");
    assert_eq!((test.class(), &test["exception"]["line"]), ("QA::Timeout", &6.into()));
    assert_eq!(test["extra"]["related"][0]["relation"], "thread");
}
