//! `--stress`.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Project, Ruby, wait_until};

/// Each test tries until it sees what stress should bring about, so chance decides only how soon it passes.
const SIGNS_SPEC: &str = r#"
    RSpec.describe "under stress" do
      def now; Process.clock_gettime(Process::CLOCK_MONOTONIC); end

      it "the worker is paused" do
        resumed = false
        trap("CONT") { resumed = true }
        sleep 0.01 until resumed
      end
      it("its subprocess is too") { system("trap exit CONT; while :; do sleep 0.01; done") }
      it "sound waits for threads still hold" do
        queue = Queue.new
        waiter = Thread.new { queue.pop }
        Thread.pass until waiter.status == "sleep"
        expect(queue.num_waiting).to eq(1)
        queue << :done
        expect(waiter.value).to eq(:done)
      end
    end
"#;

test_on_every_ruby!(workers_and_their_subprocesses_are_paused_and_sound_tests_pass);
fn workers_and_their_subprocesses_are_paused_and_sound_tests_pass(ruby: &Ruby) {
    let project = Project::new().on(ruby).env("RUBYOPT", "-w").file("spec/a_spec.rb", SIGNS_SPEC);
    let run = project.run("rspec --stress --timeout 60");
    run.expect(0, "3 pass").says("· stress").never_says("qa_tool");
    assert_eq!(run.suite()["extra"]["settings"]["stress"], true);
}

#[test]
fn tests_that_count_on_promptness_fail() {
    for body in [
        "done = false; thread = Thread.new { done = true }; sleep 0.02; expect(done).to be(true)",
        "start = Time.now; sleep 0.01; expect(Time.now - start).to be < 0.06",
    ] {
        // Each run fails about one time in three, so two hundred cannot all pass.
        let project =
            Project::new().file("spec/a_spec.rb", &format!("RSpec.describe('A') {{ it {{ {body} }} }}"));
        let run = project.run("rspec --stress --runs 200 --fail-fast");
        run.exits(1);
        assert!(run.end()["extra"]["rerun"].as_str().unwrap().contains("--stress"));
    }
}

/// `T` for a stopped process, and none for one that is gone.
fn state(pid: Pid) -> Option<char> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    status.rsplit(") ").next()?.chars().next().filter(|state| *state != 'Z')
}

#[test]
fn nothing_stays_paused_when_qa_is_killed() {
    let project = Project::new().file(
        "spec/a_spec.rb",
        r#"
        RSpec.describe "A" do
          it "starts a daemon" do
            spawn("setsid", "sh", "-c", "echo #{$$} $$ > pids; exec sleep 300")
            sleep
          end
        end
        "#,
    );
    let mut qa = project.start("rspec --stress");
    let pids = qa.wait_for_file("pids");
    let pids: Vec<Pid> = pids.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect();
    let (test, daemon) = (pids[0], pids[1]);
    assert!(wait_until(|| state(daemon) == Some('T')));
    qa.signal(Signal::SIGKILL);
    qa.wait();
    let is_tidy = wait_until(|| state(test).is_none() && state(daemon) != Some('T'));
    let _ = kill(daemon, Signal::SIGKILL);
    assert!(is_tidy);
}
